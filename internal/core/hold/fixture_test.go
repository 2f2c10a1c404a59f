package hold_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

// fixture is an installation whose source "hub" lists the query "keep". Its helpers retire
// every other query that they enqueue under. Nothing here contacts its provider.
type fixture struct {
	*client.Client
	t           *testing.T
	ctx         context.Context
	pool        *pgxpool.Pool
	targetCount int
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	pool := pgtest.Pool(t)
	f := &fixture{Client: client.New(pool), t: t, ctx: t.Context(), pool: pool}
	t.Cleanup(f.Close)
	f.publishQueries("keep")
	return f
}

func formatHubConfig(queries ...string) string {
	return fmt.Sprintf(`
sources:
  hub:
    driver: registry
    url: http://127.0.0.1:1
    platform: docker
    queries: [%s]
`, strings.Join(queries, ", "))
}

func (f *fixture) publishQueries(queries ...string) { f.publishConfig(formatHubConfig(queries...)) }

func (f *fixture) publishConfig(yaml string) { configtest.Publish(f.t, f.pool, yaml) }

// addAnchors enqueues n new repositories, and returns them.
func (f *fixture) addAnchors(query string, n int) []string {
	return f.addTargets(query, n, func(i int) string { return fmt.Sprintf("127.0.0.1:1/secret/repo%d", i) })
}

// addDigests enqueues n new images, and returns them.
func (f *fixture) addDigests(query string, n int) []string {
	return f.addTargets(query, n, func(i int) string {
		return fmt.Sprintf("127.0.0.1:1/secret/image@sha256:%x", sha256.Sum256(fmt.Append(nil, i)))
	})
}

func (f *fixture) addTargets(query string, n int, name func(int) string) []string {
	f.t.Helper()
	targets := make([]string, n)
	for i := range targets {
		f.targetCount++
		targets[i] = name(f.targetCount)
	}
	f.enqueueTargets("hub", query, targets...)
	return targets
}

func (f *fixture) enqueueTargets(source, query string, targets ...string) client.Enqueued {
	f.t.Helper()
	configtest.RetireQueries(f.t, f.pool, source, query)
	added, err := f.Enqueue(f.ctx, targets, client.EnqueueOptions{Source: source, Query: query})
	require.NoError(f.t, err)
	return added
}

func (f *fixture) claimRows(limit int) []client.Claim {
	f.t.Helper()
	claims, err := f.Claim(f.ctx, client.ClaimRequest{Owner: "test", Limit: limit, Lease: time.Hour})
	require.NoError(f.t, err)
	return claims
}

func (f *fixture) completeClaim(claim client.Claim, outcome client.Outcome) {
	f.t.Helper()
	receipt, err := f.Complete(f.ctx, client.Ack{Lease: claim.Lease, Outcome: outcome})
	require.NoError(f.t, err)
	require.Len(f.t, receipt.Accepted, 1)
}

func (f *fixture) pauseSource() {
	f.t.Helper()
	_, err := f.Pause(f.ctx, "hub")
	require.NoError(f.t, err)
}

func (f *fixture) resumeSource() {
	f.t.Helper()
	_, err := f.Resume(f.ctx, "hub")
	require.NoError(f.t, err)
}

// plan is a manifest with its summary.
type plan struct {
	client.PlanSummary
	text string
}

func (f *fixture) planHold() plan { return f.planWithOptions(client.PlanOptions{Source: "hub"}) }

func (f *fixture) planWithOptions(opts client.PlanOptions) plan {
	f.t.Helper()
	var text bytes.Buffer
	summary, err := f.Plan(f.ctx, &text, opts)
	require.NoError(f.t, err)
	return plan{summary, text.String()}
}

func (f *fixture) planReactivation(held plan, query string) plan {
	f.t.Helper()
	var text bytes.Buffer
	summary, err := f.PlanReactivation(f.ctx, &text, client.ReactivationOptions{Hash: held.Hash, Query: query})
	require.NoError(f.t, err)
	return plan{summary, text.String()}
}

func (f *fixture) tryApply(ctx context.Context, p plan) (client.ApplyOutcome, error) {
	return f.Apply(ctx, strings.NewReader(p.text), client.ApplyOptions{Hash: p.Hash, Reason: "retired", Actor: "operator"})
}

func (f *fixture) applyPlan(p plan) {
	f.t.Helper()
	outcome, err := f.tryApply(f.ctx, p)
	require.NoError(f.t, err)
	require.Equal(f.t, client.Applied, outcome.Result)
	require.Equal(f.t, p.Entries, outcome.Changed)
	f.requireInvariants()
}

// applyHold pauses the source, and plans and applies a hold.
func (f *fixture) applyHold() plan {
	f.t.Helper()
	f.pauseSource()
	p := f.planHold()
	f.applyPlan(p)
	return p
}

// requireRefused requires that p is refused and that nothing changes.
func (f *fixture) requireRefused(p plan) *client.Refusal {
	f.t.Helper()
	before := f.getChecksum()
	_, err := f.tryApply(f.ctx, p)
	var refusal *client.Refusal
	require.ErrorAs(f.t, err, &refusal)
	require.Equal(f.t, before, f.getChecksum())
	return refusal
}

// getChecksum hashes everything that an apply may change.
func (f *fixture) getChecksum() string {
	return queryValue[string](f, `SELECT md5(coalesce(string_agg(x, ',' ORDER BY x), '')) FROM (
		SELECT t::text FROM weir.target_queue t UNION ALL SELECT r::text FROM weir.ready r UNION ALL SELECT c::text FROM weir.counts c
		UNION ALL SELECT e::text FROM weir.policy_events e UNION ALL SELECT a::text FROM weir.policy_applies a) s (x)`)
}

// dumpRows returns the rows as JSON, without some columns.
func (f *fixture) dumpRows(without ...string) string {
	return queryValue[string](f, `SELECT jsonb_agg(to_jsonb(t) - coalesce($1::text[], '{}') ORDER BY id)::text FROM weir.target_queue t`, without)
}

func (f *fixture) countCold() int64 {
	return queryValue[int64](f, `SELECT count(*) FROM weir.target_queue WHERE status = 'cold'`)
}

func (f *fixture) getCounts(kind string) (total queue.Counts) {
	f.t.Helper()
	groups, err := queue.Count(f.ctx, f.pool)
	require.NoError(f.t, err)
	for group, counts := range groups {
		if group.Kind == kind {
			total = total.Plus(counts)
		}
	}
	return total
}

// requireInvariants checks that exactly the waiting rows are ready or leased, and that the counts are right.
func (f *fixture) requireInvariants() {
	f.t.Helper()
	require.Zero(f.t, queryValue[int64](f, `SELECT count(*) FROM weir.target_queue t
		FULL JOIN (SELECT target_id, count(*) AS n FROM (SELECT target_id FROM weir.ready UNION ALL SELECT target_id FROM weir.leases) u GROUP BY 1) p
			ON p.target_id = t.id
		WHERE coalesce(p.n, 0) IS DISTINCT FROM (t.status IN ('pending', 'deferred'))::integer`), "rows that are not in exactly one of ready and leases")
	require.Zero(f.t, queryValue[int64](f, `SELECT count(*) FROM weir.counts c
		FULL JOIN (SELECT source, kind, scanner, status, count(*) AS n FROM weir.targets GROUP BY 1, 2, 3, 4) r USING (source, kind, scanner, status)
		WHERE coalesce(c.n, 0) <> coalesce(r.n, 0)`), "wrong counts")
}

func (f *fixture) execSQL(sql string) {
	f.t.Helper()
	_, err := f.pool.Exec(f.ctx, sql)
	require.NoError(f.t, err)
}

func queryValue[T any](f *fixture, sql string, args ...any) (value T) {
	f.t.Helper()
	require.NoError(f.t, f.pool.QueryRow(f.ctx, sql, args...).Scan(&value))
	return value
}

// beginTx returns a transaction that has run sql, and is rolled back when the test ends.
func (f *fixture) beginTx(sql string) pgx.Tx {
	f.t.Helper()
	tx, err := f.pool.Begin(f.ctx)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { tx.Rollback(context.WithoutCancel(f.ctx)) })
	_, err = tx.Exec(f.ctx, sql)
	require.NoError(f.t, err)
	return tx
}

// waitUntil waits until sql returns true.
func (f *fixture) waitUntil(sql string) {
	f.t.Helper()
	testutil.WaitUntil(f.t, sql, func() bool { return queryValue[bool](f, sql) })
}

func (f *fixture) waitUntilBlocked(sessions int) {
	f.t.Helper()
	f.waitUntil(fmt.Sprintf(`SELECT count(*) >= %d FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`, sessions))
}

// startBlockedApply starts applying a hold and returns when it blocks on its last row. It
// continues when the transaction ends.
func (f *fixture) startBlockedApply(ctx context.Context, p plan) (pgx.Tx, <-chan error) {
	f.t.Helper()
	tx := f.beginTx(`SELECT FROM weir.ready ORDER BY target_id DESC LIMIT 1 FOR UPDATE`)
	ended := runAsync(func() error { _, err := f.tryApply(ctx, p); return err })
	f.waitUntilBlocked(1)
	return tx, ended
}

func runAsync(f func() error) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- f() }()
	return ended
}
