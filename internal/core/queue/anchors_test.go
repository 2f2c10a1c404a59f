package queue_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
)

func (f *fixture) leaseAnchors(limit int) []weirtype.Claim {
	f.t.Helper()
	claims, err := queue.LeaseAnchors(f.t.Context(), f.pool, "a", "test", limit, time.Hour)
	require.NoError(f.t, err)
	return claims
}

func (f *fixture) settleAnchors(outcome weirtype.Outcome, claims ...weirtype.Claim) {
	f.t.Helper()
	for _, claim := range claims {
		require.NoError(f.t, queue.SettleAnchor(f.t.Context(), f.pool, weirtype.Ack{Lease: claim.Lease, Outcome: outcome}))
	}
}

func TestLeaseAnchors_IsFairAndSkipsRetiredQueries(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueWithOptions(weirtype.EnqueueOptions{Query: "one"}, "a.example/one1", "a.example/one2", "a.example/one3")
	f.enqueueWithOptions(weirtype.EnqueueOptions{Query: "two"}, "a.example/two1", "a.example/two2")
	f.enqueueWithOptions(weirtype.EnqueueOptions{Query: "One"}, "a.example/retired", formatDigest("a.example/retired", 1))
	f.enqueueTargets("a.example/by-hand", "b.example/other-source")

	require.ElementsMatch(t, []string{"a.example/one1", "a.example/two1", "a.example/by-hand"}, listTargetNames(f.leaseAnchors(3)))
	require.ElementsMatch(t, []string{"a.example/one2", "a.example/one3", "a.example/two2"}, listTargetNames(f.leaseAnchors(10)))
	require.Equal(t, []string{formatDigest("a.example/retired", 1)}, listTargetNames(f.claimRows(10)), "a retired query's digests stay claimable")
}

func TestSettleAnchor_HasNoAttemptLimitAndRejectsScanners(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets("a.example/app")
	var last weirtype.Claim
	for range 5 {
		last = f.leaseAnchors(1)[0]
		require.Len(t, f.completeAcks(weirtype.Ack{Lease: last.Lease, Outcome: weirtype.Done}).Rejected, 1)
		f.settleAnchors(weirtype.Retry, last)
		f.advanceClock(24 * time.Hour)
	}
	require.Equal(t, []string{"deferred"}, f.listStatuses())
	require.ErrorIs(t, queue.RenewAnchor(t.Context(), f.pool, last.Lease, time.Hour), weirtype.ErrLeaseLost)
}

func TestEnqueue_RequeuesKnownTag(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets("a.example/app", "a.example/app:v1")
	f.settleAnchors(weirtype.Done, f.leaseAnchors(2)...)

	f.enqueueTargets("a.example/app", "a.example/app:v1")
	running := f.leaseAnchors(2)
	require.Equal(t, []string{"a.example/app:v1"}, listTargetNames(running))

	f.enqueueTargets("a.example/app:v1") // the listing in progress may have missed the push
	f.settleAnchors(weirtype.Done, running...)
	f.settleAnchors(weirtype.Retry, f.leaseAnchors(1)[0])

	f.enqueueTargets("a.example/app:v1") // and a deferred one need not wait
	f.settleAnchors(weirtype.Done, f.leaseAnchors(1)[0])
	require.Equal(t, []string{"done", "done"}, f.listStatuses())
}

func TestAdopt_MovesRetiredAnchorAndNonColdDigests(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueWithOptions(weirtype.EnqueueOptions{Query: "old"}, "a.example/app", formatDigest("a.example/app", 1), formatDigest("a.example/app", 2), formatDigest("a.example/app2", 1))
	f.enqueueWithOptions(weirtype.EnqueueOptions{Query: "two"}, "a.example/theirs")
	f.enqueueTargets("a.example/by-hand")
	f.holdRows("target = '" + formatDigest("a.example/app", 2) + "'")

	adopted, err := queue.Adopt(t.Context(), f.pool, "a", "one", []string{"a.example/app", "a.example/theirs", "a.example/by-hand"})
	require.NoError(t, err)
	require.Equal(t, 1, adopted)
	require.Equal(t, []string{"one", "old", "one", "old", "two", "null"}, f.queryColumn("SELECT query FROM weir.targets ORDER BY id"))
	require.Contains(t, listTargetNames(f.leaseAnchors(10)), "a.example/app")
}
