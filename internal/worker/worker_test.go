package worker_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
	"github.com/weirq/weir/internal/worker"
)

func TestDrain_HandlesEachTargetOnceWithinConcurrency(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string]worker.Options{
		"one": {Concurrency: 1}, "many": {Concurrency: 300}, "prefetching": {Concurrency: 3, Prefetch: 50},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 500, 8)
			var running, handled, settled atomic.Int64
			opts.OnSettled = func(s worker.Settled) {
				if s.Outcome == weirtype.Done && !s.Rejected {
					settled.Add(1)
				}
			}
			f.drain(opts, func(context.Context, *worker.Job) (any, error) {
				defer running.Add(-1)
				if n := running.Add(1); n > int64(opts.Concurrency) {
					t.Errorf("%d concurrent handlers", n)
				}
				handled.Add(1)
				return nil, nil
			})
			require.Equal(t, []int64{500, 500}, []int64{handled.Load(), settled.Load()})
			require.Equal(t, []string{"500 done after 1"}, f.countByStatus())
		})
	}
}

func TestRun_MapsHandlerErrorsToOutcomes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 0, 8)
	f.enqueue("done", "error", "fail", "huge", "panic", "release", "reserve")
	f.drain(worker.Options{Concurrency: 2}, func(ctx context.Context, job *worker.Job) (any, error) {
		switch job.Target {
		case "error":
			return nil, errScan
		case "fail":
			return 7, worker.Fail(errScan)
		case "huge":
			return strings.Repeat("x", weirtype.MaxResultBytes), nil
		case "panic":
			panic("a NUL \x00")
		case "release":
			return nil, worker.Release(time.Hour)
		case "reserve":
			return nil, job.Reserve(ctx, time.Hour)
		}
		return map[string]int{"packages": 3}, nil
	})
	require.Equal(t, []string{
		`done done 1 {"packages":3}`,
		`error deferred 1 {"error":"the scan went wrong"}`,
		`fail failed 1 7`,
		`huge deferred 1 {"error":"store the result: the result is 65`,
		`panic deferred 1 {"error":"the handler panicked: a NUL \u0000`,
		`release deferred 0`,
		`reserve leased 1`,
	}, f.queryColumn(`SELECT concat_ws(' ', t.target, t.status, t.attempts, left(r.result::text, 44))
		FROM weir.targets t LEFT JOIN weir.results r ON r.target_id = t.id ORDER BY t.id`))
}

func TestRun_RenewsLeases(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1, 8)
	finish := make(chan struct{})
	defer f.startWorker(worker.Options{Lease: weirtest.ShortLease}, func(ctx context.Context, _ *worker.Job) (any, error) {
		select {
		case <-finish:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})()
	testutil.WaitUntil(t, "the lease renewal", func() bool {
		return len(f.queryColumn(fmt.Sprintf("SELECT '' FROM weir.leases WHERE now() > claimed_at + '%s' AND now() < expires_at", weirtest.ShortLease+time.Second))) == 1
	})
	close(finish)
	f.waitForCounts("1 done after 1")
}

func TestRun_CancelsHandlerOnLeaseLoss(t *testing.T) {
	t.Parallel()
	for name, loseLease := range map[string]func(*fixture){
		"taken over": func(f *fixture) {
			f.queryColumn("UPDATE weir.leases SET token = gen_random_uuid(), expires_at = 'infinity' RETURNING ''")
		},
		"unreachable": func(f *fixture) { f.faultyBackend.renewalsFail.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 1, 1)
			started, cause, settled := make(chan struct{}), make(chan error, 1), make(chan worker.Settled, 1)
			opts := worker.Options{Lease: 2 * time.Second, OnSettled: func(s worker.Settled) { settled <- s }}
			defer f.startWorker(opts, func(ctx context.Context, _ *worker.Job) (any, error) {
				close(started)
				<-ctx.Done()
				cause <- context.Cause(ctx)
				return "too late", nil
			})()
			<-started
			loseLease(f)
			require.ErrorIs(t, <-cause, weirtype.ErrLeaseLost)
			require.True(t, (<-settled).Rejected)
			require.Empty(t, f.queryColumn("SELECT '' FROM weir.results WHERE outcome = 'done'"))
		})
	}
}

func TestRun_ReleasesUnfinishedJobsOnShutdown(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 5, 8)
	var started sync.WaitGroup
	started.Add(2)
	stop := f.startWorker(worker.Options{Concurrency: 2}, func(ctx context.Context, job *worker.Job) (any, error) {
		started.Done()
		<-ctx.Done()
		if job.Target == "0000" {
			return nil, nil
		}
		return nil, ctx.Err()
	})
	started.Wait()
	stop()
	require.Equal(t, []string{"1 done after 1", "4 pending after 0"}, f.countByStatus())
}

func TestRun_LetsHandlerFinishDuringGrace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2, 8)
	ctx, cancel := context.WithCancel(t.Context())
	require.NoError(t, f.run(ctx, worker.Options{Grace: time.Hour}, func(ctx context.Context, _ *worker.Job) (any, error) {
		cancel()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(200 * time.Millisecond):
			return nil, nil
		}
	}))
	require.Equal(t, []string{"1 done after 1", "1 pending after 0"}, f.countByStatus())
}

func TestStop_EndsWorkerWithAttemptsUnchanged(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 50, 1)
	err := f.run(t.Context(), worker.Options{Concurrency: 4}, func(context.Context, *worker.Job) (any, error) { return nil, worker.Stop(errScan) })
	require.ErrorIs(t, err, errScan)
	require.Equal(t, []string{"50 pending after 0"}, f.countByStatus())
}

func TestRun_RetriesAfterLostResponse(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 20, 8)
	f.faultyBackend.lostResponseCount.Store(3)
	f.drain(worker.Options{Concurrency: 4, OnSettled: func(s worker.Settled) {
		if s.Rejected {
			t.Errorf("%s was rejected", s.Target)
		}
	}}, succeed)
	require.Equal(t, []string{"20 done after 1"}, f.countByStatus())
	require.Len(t, f.queryColumn("SELECT '' FROM weir.results"), 20)
}

func TestRun_PollsUntilScannerIsRemoved(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1, 8)
	returned := make(chan error, 1)
	go func() { returned <- f.run(t.Context(), worker.Options{Scanner: "default"}, succeed) }()
	f.waitForCounts("1 done after 1")
	f.enqueue("later")
	f.waitForCounts("2 done after 1")

	configtest.Publish(t, f.pool, "scanners: [other]\nsources: {feed: {driver: external}}")
	require.ErrorContains(t, <-returned, `unknown scanner "default"`)
}

func TestDrain_ReclaimsExpiredLeases(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3, 8)
	_, err := f.service.Claim(t.Context(), weirtype.ClaimRequest{Lease: time.Second})
	require.NoError(t, err)
	f.drain(worker.Options{}, succeed)
	require.Equal(t, []string{"2 done after 1", "1 done after 2"}, f.countByStatus())
}

func TestRun_ScansMirroredContentOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 40, 8)
	var scans atomic.Int64
	f.drain(worker.Options{Concurrency: 16, Content: func(target string) string { return target[3:] }},
		func(_ context.Context, job *worker.Job) (any, error) {
			scans.Add(1)
			return job.Target[3:], nil
		})
	require.EqualValues(t, 10, scans.Load())
	require.Equal(t, []string{"40 done after 1"}, f.countByStatus())
	require.Len(t, f.queryColumn(`SELECT '' FROM weir.results r JOIN weir.targets t ON t.id = r.target_id WHERE r.result #>> '{}' = right(t.target, 1)`), 40)
}

func TestRun_ReturnsAfterGraceWhileDatabaseBlocks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1, 8)
	started := make(chan struct{})
	stop := f.startWorker(worker.Options{Lease: time.Hour}, func(ctx context.Context, _ *worker.Job) (any, error) {
		close(started)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	<-started
	tx, err := f.pool.Begin(t.Context())
	require.NoError(t, err)
	_, err = tx.Exec(t.Context(), "LOCK TABLE weir.leases")
	require.NoError(t, err)
	stop()
	require.NoError(t, tx.Rollback(t.Context()))
}
