package jobs_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/jobs"
)

func TestPolicyApply_RunsOnceAndReportsARefusal(t *testing.T) {
	f := newFixture(t)
	f.publish("enabled: false")
	f.exec(`INSERT INTO weir.policy_requests (state, expires_at, hash, source, platform, query_policy_hash, actor, reason)
		SELECT 'queued', now() + '1h', h, name, platform, h, 'operator', 'why'
		FROM weir.sources, unnest(ARRAY[query_policy_hash, 'outdated']) h`)
	for _, requestID := range []int64{1, 1, 2} {
		require.NoError(t, pgx.BeginFunc(t.Context(), f.pool, func(tx pgx.Tx) error {
			return jobs.ApplyDispatcher{Client: f.river}.DispatchTx(t.Context(), tx, requestID)
		}))
	}

	f.startNode(jobs.Options{})
	testutil.WaitUntil(t, "the jobs to end", func() bool {
		return f.countRows("river_job WHERE kind = 'policy_apply' AND finalized_at IS NOT NULL") == 3
	})
	require.Equal(t, 1, f.countRows("river_job WHERE state = 'discarded' AND errors[1] ->> 'error' = 'refused: policy_changed'"))
	require.Equal(t, 1, f.countRows("policy_requests WHERE state = 'applied'"))
	require.Equal(t, 1, f.countRows("policy_applies"))
}
