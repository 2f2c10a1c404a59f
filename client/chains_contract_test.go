package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

const chainedScanners = "[syft, {name: grype, input: syft}]"

func (in fixture) publishScanners(scanners, scanSettings string) {
	configtest.Publish(in.t, in.pool, fmt.Sprintf("scanners: %s\nsources: {ci: {driver: external, scan: {%s}}}", scanners, scanSettings))
	in.t.Cleanup(func() { pgtest.CheckQueueInvariants(in.t, in.pool) })
}

func (in fixture) claimFor(scanner string) []client.Claim {
	claims, err := in.Claim(in.t.Context(), client.ClaimRequest{Scanner: scanner, Owner: "me", Limit: 1000, Lease: time.Hour})
	require.NoError(in.t, err)
	return claims
}

func (in fixture) drainInput(content string) int {
	return in.drainWithReports(func(*client.Job) string { return content }, client.WithScanner("syft"), client.ScanContentOnce())
}

// drainChained stores "matches of INPUT" for each due row of grype.
func (in fixture) drainChained() int {
	return in.drainWithReports(func(job *client.Job) string {
		input, err := job.OpenInput(in.t.Context())
		if err != nil {
			return "" // the worker releases the claim
		}
		defer input.Close()
		content, _ := io.ReadAll(input)
		return "matches of " + string(content)
	}, client.WithScanner("grype"), client.ScanContentOnce())
}

func (in fixture) rescanInput() {
	in.execSQL("SELECT weir.requeue(array_agg(id), now()) FROM weir.target_queue WHERE scanner = 'syft'")
}

func (in fixture) sweepQueue() { require.NoError(in.t, queue.Sweep(in.t.Context(), in.pool)) }

// getChainedGap returns the gap of grype's only coverage line, or "" if it is covered.
func (in fixture) getChainedGap(asOf time.Time) (gap weirtype.GapReason) {
	var lineCount int
	for line, err := range in.Coverage(in.t.Context(), client.CoverageFilter{Scanner: "grype", AsOf: asOf}) {
		require.NoError(in.t, err)
		if lineCount++; line.Gap != nil {
			gap = *line.Gap
		}
	}
	require.Equal(in.t, 1, lineCount)
	return gap
}

func TestChain_RunsAfterItsInputAndAgainWhenItChanges(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.publishScanners(chainedScanners, "")
		filter := client.ReportFilter{Reference: in.enqueueTargets("a", 1)[0], Scanner: "grype"}
		require.Empty(t, in.claimFor("grype"))
		require.Equal(t, weirtype.GapWaiting, in.getChainedGap(time.Time{}))
		require.Equal(t, "pending 0", in.queryString("SELECT status || ' ' || attempts FROM weir.targets WHERE scanner = 'grype'"))

		in.drainInput("first")
		require.Equal(t, 1, in.drainChained())
		require.Equal(t, "matches of first", in.readReport(filter))
		require.Empty(t, in.getChainedGap(time.Time{}))
		coveredAt := time.Now()

		in.rescanInput()
		in.drainInput("first")
		require.Zero(t, in.drainChained(), "the input has not changed")

		in.rescanInput()
		in.drainInput("second")
		require.Equal(t, weirtype.GapWaiting, in.getChainedGap(time.Time{}))
		require.Empty(t, in.getChainedGap(coveredAt))
		require.Equal(t, 1, in.drainChained())
		require.Equal(t, "matches of second", in.readReport(filter))

		explanation, err := in.Explain(t.Context(), filter.Reference)
		require.NoError(t, err)
		for _, row := range explanation.Rows {
			if row.Scanner == "grype" {
				require.Equal(t, computeSHA256("second"), row.History[1].InputSHA256)
				require.Equal(t, computeSHA256("matches of second"), row.ReportSHA256)
			}
		}
	})
}

func TestChain_InputChangedDuringTheScanRequeuesIt(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.publishScanners(chainedScanners, "")
		in.enqueueTargets("a", 1)
		in.drainInput("first")
		claim := in.claimFor("grype")[0]
		in.rescanInput()
		in.drainInput("second")

		var input bytes.Buffer
		require.NoError(t, in.CopyInput(t.Context(), &input, claim.Lease))
		require.Equal(t, "first", input.String())
		_, err := in.Complete(t.Context(), client.Ack{Lease: claim.Lease, Outcome: client.Done})
		require.NoError(t, err)
		require.ErrorIs(t, in.CopyInput(t.Context(), io.Discard, claim.Lease), client.ErrLeaseLost)
		require.Equal(t, weirtype.GapWaiting, in.getChainedGap(time.Time{}))
		require.Equal(t, computeSHA256("second"), in.claimFor("grype")[0].InputSHA256)
	})
}

func TestChain_SharesResultsOfTheSameContentAndInput(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.publishScanners(chainedScanners, "")
		enqueue := func(repository string) client.ReportFilter {
			target := repository + "@sha256:" + computeSHA256("image")
			_, err := in.Enqueue(t.Context(), []string{target}, client.EnqueueOptions{Source: "ci"})
			require.NoError(t, err)
			return client.ReportFilter{Reference: target, Scanner: "grype"}
		}
		enqueue("a")
		require.Equal(t, 2, in.drainInput("first")+in.drainChained())
		mirror := enqueue("b")
		require.Zero(t, in.drainInput("unused")+in.drainChained())
		require.Equal(t, "matches of first", in.readReport(mirror))

		in.rescanInput()
		require.Equal(t, 2, in.drainInput("second")+in.drainChained())
		require.Equal(t, "matches of second", in.readReport(mirror))
	})
}

func TestChain_AppliesToExistingRowsWhenConfiguredOrRemoved(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.publishScanners("[syft, grype]", "")
		in.enqueueTargets("scanned", 3)
		in.drainInput("sbom")
		in.enqueueTargets("unscanned", 2)

		in.publishScanners(chainedScanners, "max_per_hour: 1")
		require.Len(t, in.claimFor("grype"), 3, "max_per_hour does not apply")
		require.Empty(t, in.claimFor("grype"))

		in.publishScanners("[syft, grype, {name: trivy, input: syft}]", "")
		in.sweepQueue()
		require.Len(t, in.claimFor("trivy"), 3)
		unchained := in.claimFor("grype")
		require.Len(t, unchained, 2)
		require.ErrorIs(t, in.CopyInput(t.Context(), io.Discard, unchained[0].Lease), client.ErrReportNotFound)
	})
}

func TestChain_DamagedInputWaitsWithoutAnAttempt(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.publishScanners(chainedScanners, "")
		target := in.enqueueTargets("a", 1)[0]
		in.drainInput("sbom")
		in.execSQL("DELETE FROM weir.blob_chunks")
		in.drainChained()
		require.Equal(t, "pending 0", in.queryString("SELECT status || ' ' || attempts FROM weir.targets WHERE scanner = 'grype'"))

		in.rescanInput()
		in.drainInput("sbom")
		in.drainChained()
		require.Equal(t, "matches of sbom", in.readReport(client.ReportFilter{Reference: target, Scanner: "grype"}))
	})
}

func TestScanner_RescanIntervalOverridesTheSources(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.publishScanners("[{name: syft, rescan_interval: off}, {name: grype, input: syft, rescan_interval: 1h}]", "rescan_interval: 30d")
		_, err := in.Enqueue(t.Context(), []string{"a@sha256:" + computeSHA256("image")}, client.EnqueueOptions{Source: "ci"})
		require.NoError(t, err)
		require.Equal(t, 2, in.drainInput("sbom")+in.drainChained())
		for _, age := range []string{"2 hours", "60 days"} {
			in.execSQL(strings.ReplaceAll(`UPDATE weir.results SET finished_at = finished_at - AGE; UPDATE weir.revisits SET settled_at = settled_at - AGE;
				UPDATE weir.contents SET scanned_at = scanned_at - AGE`, "AGE", "interval '"+age+"'"))
			require.Equal(t, weirtype.GapStale, in.getChainedGap(time.Time{}))
			in.sweepQueue()
			require.Empty(t, in.claimFor("syft"))
			require.Equal(t, 1, in.drainChained())
			require.Empty(t, in.getChainedGap(time.Time{}))
		}
	})
}

func TestChain_ConcurrentSettlementsLeaveNoOutdatedResult(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.publishScanners(chainedScanners, "")
		targets := in.enqueueTargets("a", 20)
		in.drainInput("initial")
		for round := range 3 {
			in.execSQL("SELECT weir.requeue(array_agg(id), now()) FROM weir.target_queue")
			var completions errgroup.Group
			inputClaims, chainedClaims := in.claimFor("syft"), in.claimFor("grype")
			stored, err := in.UploadReport(t.Context(), inputClaims[0].Lease, strings.NewReader(fmt.Sprint(round)))
			require.NoError(t, err)
			for i := range targets {
				for _, claim := range []client.Claim{inputClaims[i], chainedClaims[i]} {
					completions.Go(func() error {
						_, err := in.Complete(t.Context(), client.Ack{Lease: claim.Lease, Outcome: client.Done, ReportSHA256: stored.SHA256})
						return err
					})
				}
			}
			require.NoError(t, completions.Wait())
			require.Equal(t, "20", in.queryString("SELECT count(*)::text FROM weir.targets WHERE scanner = 'grype' AND status = 'pending'"))
		}
	})
}

func TestChain_CircuitBreakerProbesWithClaims(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.publishScanners(chainedScanners, "")
		in.enqueueTargets("bad", 7)
		in.drainInput("malformed")
		in.enqueueTargets("good", 2)
		in.drainInput("sbom")
		require.NoError(t, in.Work(t.Context(), func(_ context.Context, job *client.Job) (any, error) {
			if job.InputSHA256 != computeSHA256("sbom") {
				return nil, errors.New("cannot parse the input")
			}
			return nil, nil
		}, client.WithScanner("grype"), client.ProtectBacklog(), client.Drain(), client.WithLogger(slog.New(slog.DiscardHandler))))
		require.Equal(t, "7 2", in.queryString(`SELECT count(*) FILTER (WHERE status = 'deferred') || ' ' || count(*) FILTER (WHERE status = 'done')
			FROM weir.targets WHERE scanner = 'grype' AND attempts = 1`))
	})
}
