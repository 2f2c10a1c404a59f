package hold_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/holdmanifest"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil"
)

func TestReactivation_RestoresAllButUpdatedAt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 2)
	f.completeClaim(f.claimRows(1)[0], client.Retry)
	f.addAnchors("old", 1)
	const ready = `SELECT array_agg(r::text ORDER BY target_id) FROM weir.ready r`
	before, readyBefore := f.dumpRows("updated_at"), queryValue[[]string](f, ready)

	held := f.applyHold()
	f.publishQueries("keep", "old")
	reactivation := f.planReactivation(held, "")
	f.applyPlan(reactivation)

	require.Equal(t, before, f.dumpRows("updated_at"))
	require.Equal(t, readyBefore, queryValue[[]string](f, ready))
	require.Equal(t, []string{"deferred", "pending", "pending"}, queryValue[[]string](f, `
		SELECT array_agg(r.to_status ORDER BY r.target_id) FROM weir.policy_events r
		JOIN weir.policy_events h ON h.id = r.reverses_id AND h.target_id = r.target_id AND h.from_status = r.to_status`))
	log := f.listRecords()
	require.Len(t, log, 2)
	require.Zero(t, log[0].Cold)
	require.Equal(t, &held.Hash, log[1].Reverses)

	f.resumeSource()
	require.Len(t, f.claimRows(10), 1, "the deferred row is still not due")
}

func TestReactivation_SelectsByQueryOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("a", 1)
	f.addDigests("b", 2)
	held := f.applyHold()
	whole, part := f.planReactivation(held, ""), f.planReactivation(held, "a")
	require.EqualValues(t, 1, part.Entries)
	require.EqualValues(t, 2, part.Kept)
	f.applyPlan(part)
	require.Equal(t, map[string]int64{"changed": 1}, f.requireRefused(whole).Blocked)

	// Reactivating the first hold skips a row that a second hold made cold.
	require.EqualValues(t, 1, f.applyHold().Entries)
	remainingPlan := f.planReactivation(held, "")
	require.Equal(t, []weirtype.PlanGroup{{Query: "b", Kind: "digest", Status: "pending", Rows: 2}}, remainingPlan.Groups)
	require.Equal(t, map[string]int64{"reactivated": 1}, remainingPlan.Skipped)
	f.applyPlan(remainingPlan)
	require.EqualValues(t, 1, f.countCold())
}

func TestReactivation_IsFencedLikeHold(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 1)
	first := f.applyHold()
	f.addDigests("old", 1)
	second := f.applyHold()
	reactivation := f.planReactivation(first, "")

	otherStatus := f.rewriteManifest(reactivation, func(e *holdmanifest.Entry) { e.Status = "deferred" })
	require.Equal(t, client.RowsBlocked, f.requireRefused(otherStatus).Cause)
	otherHold := reactivation
	otherHold.Reverses = second.Hash
	require.Equal(t, client.RowsBlocked, f.requireRefused(f.rewriteManifest(otherHold, func(*holdmanifest.Entry) {})).Cause)
	f.resumeSource()
	require.Equal(t, client.SourceNotStopped, f.requireRefused(reactivation).Cause)

	f.pauseSource()
	f.applyPlan(reactivation)
	for hash, expectedMessage := range map[string]string{reactivation.Hash: "is a reactivation", strings.Repeat("0", 64): "no manifest", "abc": "64 hexadecimal"} {
		_, err := f.PlanReactivation(f.ctx, io.Discard, client.ReactivationOptions{Hash: hash})
		require.ErrorContains(t, err, expectedMessage)
	}
}

func TestReactivation_BackfillsAddedScanner(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 2)
	held := f.applyHold()
	f.publishConfig("scanners: [default, added]" + formatHubConfig("keep"))
	require.NoError(t, queue.Sweep(f.ctx, f.pool))
	require.Equal(t, queue.Counts{Cold: 2}, f.getCounts(queue.KindDigest))

	f.applyPlan(f.planReactivation(held, ""))
	testutil.WaitUntil(t, "the backfill", func() bool {
		return queue.Sweep(f.ctx, f.pool) == nil && f.getCounts(queue.KindDigest) == queue.Counts{Pending: 4}
	})
}
