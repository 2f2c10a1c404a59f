package queue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil"
)

func (f *fixture) claimAs(owner string, sources ...string) []weirtype.Claim {
	f.t.Helper()
	claims, err := f.Claim(f.t.Context(), weirtype.ClaimRequest{Owner: owner, Sources: sources, Lease: time.Hour})
	require.NoError(f.t, err)
	return claims
}

func TestWorkerStatus_ListsPollingAndLeasingWorkers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	listWorkers := func() (lines []string) {
		workers, err := queue.ReadWorkerStatus(t.Context(), f.pool)
		require.NoError(t, err)
		for _, w := range workers.Workers {
			lines = append(lines, fmt.Sprint(w.Owner, w.Sources, w.Leases))
		}
		return lines
	}
	f.enqueueTargets(formatDigest("a.example/app", 1))
	require.Len(t, f.claimAs("busy", "b", "a"), 1)
	require.Empty(t, f.claimAs("idle"))
	require.Equal(t, []string{"busy[a b] 1", "idle[] 0"}, listWorkers())

	f.execSQL("UPDATE weir.workers SET asked_at = now() - interval '2 minutes'")
	require.Equal(t, []string{"busy[a b] 1"}, listWorkers())
	require.NoError(t, queue.Prune(t.Context(), f.pool))
	require.Equal(t, []string{"busy"}, f.queryColumn("SELECT owner FROM weir.workers"))
}

func TestWorkerStatus_ReportsBacklogWithoutActiveWorker(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	listStalledSources := func() (sources []string) {
		workers, err := queue.ReadWorkerStatus(t.Context(), f.pool)
		require.NoError(t, err)
		for _, b := range workers.Stalled {
			sources = append(sources, b.Source)
		}
		return sources
	}
	f.enqueueTargets(append(formatDigests("a.example/app", 3), formatDigests("b.example/app", 3)...)...)
	require.Equal(t, []string{"a", "b"}, listStalledSources())
	require.Len(t, f.claimAs("narrow", "a"), 1)
	require.Equal(t, []string{"b"}, listStalledSources())
	require.Len(t, f.claimAs("narrow", "b"), 1)
	require.Empty(t, listStalledSources(), "two workers may share a name")

	f.expireLeases()
	f.execSQL("UPDATE weir.ready SET due_at = due_at - interval '1 minute'; UPDATE weir.target_queue SET due_at = due_at - interval '1 minute'")
	require.Equal(t, []string{"a", "b"}, listStalledSources(), "a worker that polls without leasing does not serve the backlog")
	require.Len(t, f.claimAs("wide"), 1)
	require.Empty(t, listStalledSources())
}

func TestClaim_LongPollDoesNotBlockOtherSources(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	claimed := make(chan []weirtype.Claim, 2)
	for i, source := range []string{"a", "b"} {
		go func() {
			claims, _ := f.Claim(t.Context(), weirtype.ClaimRequest{Owner: source, Sources: []string{source}, Wait: weirtype.MaxWait})
			claimed <- claims
		}()
		testutil.WaitUntil(t, "the heartbeat", func() bool { return len(f.queryColumn("SELECT owner FROM weir.workers")) > i })
	}
	for _, target := range []string{formatDigest("b.example/app", 1), formatDigest("a.example/app", 1)} {
		f.enqueueTargets(target)
		require.Equal(t, []string{target}, listTargetNames(<-claimed))
	}
}
