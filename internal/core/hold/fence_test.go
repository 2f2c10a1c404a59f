package hold_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/testutil/resolvertest"
)

// dispatchAnchors dispatches due anchors and returns how many anchors it leased.
func (f *fixture) dispatchAnchors() (int, error) {
	r, _ := resolvertest.NewResolver(f.pool)
	return r.DispatchAnchors(f.ctx, "hub")
}

func (f *fixture) submitContent(claim client.Claim) {
	f.t.Helper()
	_, err := f.AcquireContents(f.ctx, client.ContentRequest{Lease: claim.Lease, Digest: client.ContentDigest(claim.Target)})
	require.NoError(f.t, err)
	require.NoError(f.t, f.SubmitContent(f.ctx, claim.Lease, time.Hour))
	f.completeClaim(claim, client.Released)
}

func TestApply_FailsOnEachFence(t *testing.T) {
	t.Parallel()
	for fence, createFence := range map[string]func(*fixture){
		"queue_lease": func(f *fixture) {
			f.claimRows(1)
			f.pauseSource()
		},
		"resolver_lease": func(f *fixture) {
			f.publishConfig(formatHubConfig("keep", "old") + "    retry: {lease: 1h}")
			leased, err := f.dispatchAnchors()
			require.NoError(f.t, err)
			require.Equal(f.t, 1, leased)
			f.publishQueries("keep")
			f.pauseSource()
		},
		"current_claim": func(f *fixture) {
			f.claimRows(1)
			f.pauseSource()
			f.execSQL(`UPDATE weir.leases SET expires_at = now()`)
		},
		"result_reservation": func(f *fixture) {
			_, err := f.Reserve(f.ctx, time.Hour, f.claimRows(1)[0].Lease)
			require.NoError(f.t, err)
			f.pauseSource()
		},
		"submitted_content": func(f *fixture) {
			f.submitContent(f.claimRows(1)[0])
			f.pauseSource()
		},
	} {
		t.Run(fence, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.addDigests("old", 3)
			f.addAnchors("old", 1)
			p := f.planHold()
			createFence(f)

			refusal := f.requireRefused(p)
			require.Equal(t, client.RowsBlocked, refusal.Cause)
			require.Equal(t, map[string]int64{fence: 1}, refusal.Blocked)

			remainingPlan := f.planHold()
			require.Equal(t, map[string]int64{fence: 1}, remainingPlan.Skipped)
			f.applyPlan(remainingPlan)
			require.EqualValues(t, 3, f.countCold())
		})
	}
}

func TestApply_SubmittedContentFencesUnchangedRow(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 2)
	f.submitContent(f.claimRows(1)[0])
	f.pauseSource()
	f.execSQL(`UPDATE weir.contents SET expires_at = now()`)
	p := f.planHold()
	require.EqualValues(t, 2, p.Entries, "an expired submission does not fence the row")

	f.execSQL(`UPDATE weir.contents SET expires_at = now() + '1h'`)
	require.Equal(t, map[string]int64{"submitted_content": 1}, f.requireRefused(p).Blocked)
}

func TestApply_FailsOnConcurrentClaim(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 2)
	p := f.planHold()
	claiming := f.beginTx(`SELECT FROM weir.claim('default', NULL, 'late', '1h', ARRAY[gen_random_uuid()], 0, '{}', '{}', '{}')`)
	f.pauseSource()

	ended := runAsync(func() error { _, err := f.tryApply(f.ctx, p); return err })
	f.waitUntilBlocked(1)
	require.NoError(t, claiming.Commit(f.ctx))
	require.ErrorContains(t, <-ended, "queue_lease blocks 1")
	require.Zero(t, f.countCold())
	f.requireInvariants()
}
