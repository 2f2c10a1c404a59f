package demo

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"hash/crc32"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/worker"
)

// The scanners of demo.yaml. The second reads the reports of the first.
const (
	sbomScanner  = "sample-sbom"
	matchScanner = "sample-match"
)

// About one image in failurePeriod fails each scanner.
const failurePeriod = 150

// sampleScanners generate their reports from the image's name, since the fake Hub has no layers.
type sampleScanners struct{ latestTarget atomic.Value }

func (s *sampleScanners) run(ctx context.Context, pool *pgxpool.Pool, log *slog.Logger) error {
	backend := service.New(pool, service.Options{Direct: true})
	defer backend.Close()
	group, ctx := errgroup.WithContext(ctx)
	for name, handler := range map[string]worker.Handler{sbomScanner: s.writeSBOM, matchScanner: matchAdvisories} {
		group.Go(func() error {
			return worker.Run(ctx, backend, worker.Options{Scanner: name, Owner: "demo", Concurrency: 4, Logger: log}, handler)
		})
	}
	return group.Wait()
}

func (s *sampleScanners) writeSBOM(ctx context.Context, job *worker.Job) (any, error) {
	checksum := crc32.ChecksumIEEE([]byte(job.Target))
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(time.Duration(100+checksum%200) * time.Millisecond):
	}
	if checksum%failurePeriod == 0 {
		return failScan("pulling " + job.Target + "\nunpacking layer 3 of 5\nerror: no space left on device")
	}
	report, err := json.Marshal(buildSBOM(job.Target))
	if err != nil {
		return nil, err
	}
	if checksum%failurePeriod == 1 {
		report = report[:len(report)/2] // it is not indexed, and matchAdvisories fails on it
	}
	_, err = job.WriteReport(ctx, bytes.NewReader(report))
	s.latestTarget.Store(job.Target)
	return nil, err
}

func matchAdvisories(ctx context.Context, job *worker.Job) (any, error) {
	input, err := job.OpenInput(ctx)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	var document sbom
	if json.UnmarshalRead(input, &document) != nil {
		return failScan("error: the SBOM is truncated")
	}
	report, err := json.Marshal(buildMatchReport(document))
	if err == nil {
		_, err = job.WriteReport(ctx, bytes.NewReader(report))
	}
	return nil, err
}

// failScan returns what `weir work` stores for a command that exits 1 on its last attempt.
func failScan(stderr string) (any, error) {
	return map[string]any{"exit_code": 1, "stderr_tail": stderr + "\n(a failure that the demo simulates)"}, worker.Fail(errors.New("exit status 1"))
}

func (s *sampleScanners) getLatestTarget() string {
	target, _ := s.latestTarget.Load().(string)
	return target
}
