package hold_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/inspect/status"
)

func TestColdRow_IsNeverClaimed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 2)
	f.addAnchors("old", 1)
	receipt, err := f.Complete(f.ctx, client.Ack{Lease: f.claimRows(1)[0].Lease, Outcome: client.Released, Delay: time.Microsecond})
	require.NoError(t, err)
	require.Len(t, receipt.Accepted, 1)
	require.Len(t, f.applyHold().Groups, 3, "a pending anchor, a pending digest and a deferred one that is due")

	// With the query configured again and every row overdue, only the cold status prevents claims.
	f.publishConfig(formatHubConfig("keep", "old") + "    resolver: {refresh_interval: 1m}\n    scan: {rescan_interval: 1m}")
	f.resumeSource()
	f.execSQL(`UPDATE weir.target_queue SET updated_at = now() - interval '1 day'`)
	require.NoError(t, queue.Sweep(f.ctx, f.pool))
	require.NoError(t, queue.Sweep(f.ctx, f.pool))
	live := f.addDigests("old", 1)
	f.addAnchors("old", 1)

	claims := f.claimRows(10)
	require.Len(t, claims, 1)
	require.Equal(t, live[0], claims[0].Target)
	leased, err := f.dispatchAnchors()
	require.NoError(t, err)
	require.Equal(t, 1, leased)
	require.EqualValues(t, 3, f.countCold())
	f.requireInvariants()
}

func TestComplete_CannotMakeRowCold(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 4)
	claims := f.claimRows(4)
	_, err := f.Complete(f.ctx, client.Ack{Lease: claims[0].Lease, Outcome: "cold"})
	require.ErrorAs(t, err, new(*client.InvalidError))

	for i, outcome := range []client.Outcome{client.Done, client.Retry, client.Failed, client.Released} {
		f.completeClaim(claims[i], outcome)
	}
	require.Equal(t, queue.Counts{Done: 1, Deferred: 1, Failed: 1, Pending: 1}, f.getCounts(queue.KindDigest))
}

func TestColdRow_IsUnchangedByRediscovery(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	repository := "127.0.0.1:1/secret/image"
	targets := append(f.addDigests("old", 1), repository, repository+":v1")
	f.enqueueTargets("hub", "old", targets...)
	stale := f.claimRows(1)[0]
	f.completeClaim(stale, client.Released)
	f.applyHold()
	f.resumeSource()
	before := f.dumpRows()

	require.Equal(t, client.Enqueued{Cold: 3}, f.enqueueTargets("hub", "keep", targets...))
	adopted, err := queue.Adopt(f.ctx, f.pool, "hub", "keep", []string{repository})
	require.NoError(t, err)
	require.Zero(t, adopted)
	for _, outcome := range []client.Outcome{client.Done, client.Retry} {
		receipt, err := f.Complete(f.ctx, client.Ack{Lease: stale.Lease, Outcome: outcome})
		require.NoError(t, err)
		require.Len(t, receipt.Rejected, 1)
	}
	f.execSQL(`SELECT weir.requeue(ARRAY(SELECT id FROM weir.target_queue), now())`)
	f.publishConfig("scanners: [default, added]" + formatHubConfig("keep"))
	require.NoError(t, queue.Sweep(f.ctx, f.pool))

	require.Equal(t, before, f.dumpRows())
	f.requireInvariants()
}

func TestStatus_CountsColdRowsSeparately(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 3)
	f.completeClaim(f.claimRows(1)[0], client.Retry)
	f.addAnchors("old", 2)
	f.addDigests("keep", 1)
	f.applyHold()

	report, err := status.Read(f.ctx, f.pool)
	require.NoError(t, err)
	require.Equal(t, queue.Counts{Pending: 1, Cold: 3}, report.Sources[0].Digests)
	require.Equal(t, queue.Counts{Cold: 2}, report.Sources[0].Anchors)
	require.EqualValues(t, 1, report.Sources[0].Digests.Backlog())
}
