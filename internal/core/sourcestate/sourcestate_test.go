package sourcestate_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/core/sourcestate"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

const (
	enabled = `sources: {github_actions: {driver: external, platform: github, queries: [workflows]}}`
	source  = "github_actions"

	dumpQueueSQL = `SELECT string_agg(t::text, ',' ORDER BY id) FROM weir.target_queue t`
	startPass    = `INSERT INTO weir.rotations (source, owner, token, expires_at, query, requested)
		VALUES ('github_actions', 'node', 'token', now() + '1h', 'workflows', false)`
)

func seedBacklog(t *testing.T) (*pgxpool.Pool, *queue.Queue) {
	t.Helper()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, enabled)
	q := queue.New(pool)
	t.Cleanup(q.Close)
	_, err := enqueue.New(pool).Enqueue(t.Context(), []string{"a", "b", "c"}, weirtype.EnqueueOptions{Source: source, Query: "workflows"})
	require.NoError(t, err)
	return pool, q
}

func claimRows(t *testing.T, q *queue.Queue, limit int) []weirtype.Claim {
	t.Helper()
	claims, err := q.Claim(t.Context(), weirtype.ClaimRequest{Owner: "test", Limit: limit, Lease: weirtype.MaxLease})
	require.NoError(t, err)
	return claims
}

func queryString(t *testing.T, pool *pgxpool.Pool, sql string) (value string) {
	t.Helper()
	require.NoError(t, pool.QueryRow(t.Context(), sql).Scan(&value))
	return value
}

func execSQL(t *testing.T, pool *pgxpool.Pool, sql string) {
	t.Helper()
	_, err := pool.Exec(t.Context(), sql)
	require.NoError(t, err)
}

func TestPause_StopsClaimsAndKeepsBacklog(t *testing.T) {
	t.Parallel()
	pool, q := seedBacklog(t)
	inFlight := claimRows(t, q, 1)[0]
	before := queryString(t, pool, dumpQueueSQL)

	state, err := sourcestate.Pause(t.Context(), pool, source, nil)
	require.NoError(t, err)
	require.Equal(t, weirtype.SourceState{Name: source, State: "paused", Paused: true, Stopped: true, Leased: 1}, state)
	configtest.Publish(t, pool, "scanners: [default]\nsupervisor: {sources: {github_actions: {enabled: true}}}\n"+enabled)
	require.Empty(t, claimRows(t, q, 10))
	require.Equal(t, before, queryString(t, pool, dumpQueueSQL))

	receipt, err := q.Complete(t.Context(), []weirtype.Ack{{Lease: inFlight.Lease, Outcome: weirtype.Done}})
	require.NoError(t, err)
	require.Len(t, receipt.Accepted, 1)

	state, err = sourcestate.Resume(t.Context(), pool, source)
	require.NoError(t, err)
	require.Equal(t, weirtype.SourceState{Name: source, State: "running"}, state)
	require.Len(t, claimRows(t, q, 10), 2)
}

func TestDefaultConfig_DisablesGitHubActionsAndKeepsBacklog(t *testing.T) {
	t.Parallel()
	pool, q := seedBacklog(t)
	before := queryString(t, pool, dumpQueueSQL)
	configtest.Publish(t, pool, string(config.Shipped()))

	state, err := sourcestate.Resume(t.Context(), pool, source)
	require.NoError(t, err)
	require.Equal(t, weirtype.SourceState{Name: source, State: "disabled", Stopped: true}, state)
	require.Empty(t, claimRows(t, q, 10))
	require.Equal(t, before, queryString(t, pool, dumpQueueSQL))
	require.Equal(t, "workflows", queryString(t, pool, `SELECT query FROM weir.source_queries WHERE source = 'github_actions'`))

	configtest.Publish(t, pool, enabled)
	require.Len(t, claimRows(t, q, 10), 3)
}

func TestPause_WaitsForPassAndSettlesExpiredLeases(t *testing.T) {
	t.Parallel()
	pool, q := seedBacklog(t)
	claimRows(t, q, 2)
	execSQL(t, pool, startPass)

	waited := false
	state, err := sourcestate.Pause(t.Context(), pool, source, func() {
		waited = true
		execSQL(t, pool, `UPDATE weir.rotations SET expires_at = now()`)
		execSQL(t, pool, `UPDATE weir.leases SET expires_at = now()`)
	})
	require.NoError(t, err)
	require.True(t, waited)
	require.True(t, state.Stopped)
	require.Zero(t, state.Leased)
	require.Equal(t, "settled", queryString(t, pool, `SELECT coalesce(token, 'settled') FROM weir.rotations`))
}

func TestPause_EndsOnCancelOrResume(t *testing.T) {
	t.Parallel()
	pool, _ := seedBacklog(t)
	execSQL(t, pool, startPass)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	state, err := sourcestate.Pause(ctx, pool, source, cancel)
	require.ErrorIs(t, err, context.Canceled)
	require.True(t, state.Paused)

	_, err = sourcestate.Pause(t.Context(), pool, source, func() {
		_, err := sourcestate.Resume(t.Context(), pool, source)
		require.NoError(t, err)
	})
	require.ErrorIs(t, err, weirtype.ErrSourceResumed)
}

func TestPause_RejectsUnknownSource(t *testing.T) {
	t.Parallel()
	pool, _ := seedBacklog(t)
	_, err := sourcestate.Pause(t.Context(), pool, "GitHub_Actions", nil)
	require.ErrorIs(t, err, weirtype.ErrUnknownSource)
	_, err = sourcestate.Resume(t.Context(), pool, "")
	require.ErrorIs(t, err, weirtype.ErrUnknownSource)
}
