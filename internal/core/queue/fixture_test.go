package queue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

const twoSources = `
sources:
  a: {driver: registry, url: "https://a.example", queries: [one, two], scan: {max_attempts: 3}}
  b: {driver: registry, url: "https://b.example"}
  feed: {driver: external, platform: github}
`

type fixture struct {
	*queue.Queue
	t    *testing.T
	pool *pgxpool.Pool
}

// newFixture publishes config and returns a queue. It checks the invariants when the test ends.
func newFixture(t *testing.T, config string) *fixture {
	t.Helper()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, config)
	f := &fixture{Queue: queue.New(pool), t: t, pool: pool}
	t.Cleanup(func() {
		f.Close()
		pgtest.CheckQueueInvariants(t, pool)
	})
	return f
}

func formatDigest(repository string, n int) string {
	return fmt.Sprintf("%s@sha256:%064x", repository, n)
}

func formatDigests(repository string, n int) []string {
	targets := make([]string, n)
	for i := range targets {
		targets[i] = formatDigest(repository, i)
	}
	return targets
}

func (f *fixture) enqueueWithOptions(opts weirtype.EnqueueOptions, targets ...string) weirtype.Enqueued {
	f.t.Helper()
	admitted, err := enqueue.New(f.pool).Enqueue(f.t.Context(), targets, opts)
	require.NoError(f.t, err)
	f.execSQL("DELETE FROM weir.pins") // as if the resolver had admitted the digests
	return admitted
}

func (f *fixture) enqueueTargets(targets ...string) {
	f.t.Helper()
	f.enqueueWithOptions(weirtype.EnqueueOptions{}, targets...)
}

func (f *fixture) claimFor(scanner string, limit int) []weirtype.Claim {
	f.t.Helper()
	claims, err := f.Claim(f.t.Context(), weirtype.ClaimRequest{Scanner: scanner, Limit: limit, Lease: time.Hour})
	require.NoError(f.t, err)
	return claims
}

func (f *fixture) claimRows(limit int) []weirtype.Claim {
	f.t.Helper()
	return f.claimFor("", limit)
}

func (f *fixture) claimOne() weirtype.Claim {
	f.t.Helper()
	claims := f.claimRows(1)
	require.Len(f.t, claims, 1)
	return claims[0]
}

func (f *fixture) completeAcks(acks ...weirtype.Ack) weirtype.Receipt {
	f.t.Helper()
	receipt, err := f.Complete(f.t.Context(), acks)
	require.NoError(f.t, err)
	return receipt
}

func (f *fixture) completeAll(outcome weirtype.Outcome, claims ...weirtype.Claim) {
	f.t.Helper()
	acks := weirtype.NewReleaseAcks(claims)
	for i := range acks {
		acks[i].Outcome = outcome
	}
	require.Empty(f.t, f.completeAcks(acks...).Rejected)
}

func (f *fixture) runSweep() {
	f.t.Helper()
	require.NoError(f.t, queue.Sweep(f.t.Context(), f.pool))
}

func (f *fixture) execSQL(sql string, args ...any) {
	f.t.Helper()
	_, err := f.pool.Exec(f.t.Context(), sql, args...)
	require.NoError(f.t, err)
}

// queryColumn returns the one column of a query as text.
func (f *fixture) queryColumn(sql string, args ...any) []string {
	f.t.Helper()
	rows, _ := f.pool.Query(f.t.Context(), "SELECT coalesce(v::text, 'null') FROM ("+sql+") q (v)", args...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(f.t, err)
	return values
}

func (f *fixture) getRow(id int64) weirtype.Target {
	f.t.Helper()
	page, err := queue.GetTargetPage(f.t.Context(), f.pool, weirtype.TargetFilter{}, weirtype.PageRequest{After: id - 1, Limit: 1})
	require.NoError(f.t, err)
	require.Len(f.t, page.Items, 1)
	return page.Items[0]
}

func (f *fixture) listStatuses() []string {
	f.t.Helper()
	return f.queryColumn("SELECT status FROM weir.targets ORDER BY id")
}

func (f *fixture) expireLeases() {
	f.execSQL("UPDATE weir.leases SET expires_at = now() - interval '1 ms'")
}

// advanceClock moves every timestamp that the queue has stored back by d.
func (f *fixture) advanceClock(d time.Duration) {
	f.t.Helper()
	f.execSQL(`WITH a AS (UPDATE weir.ready SET due_at = due_at - $1::interval),
		b AS (UPDATE weir.revisits SET settled_at = settled_at - $1::interval),
		c AS (UPDATE weir.results SET finished_at = finished_at - $1::interval, scanned_at = scanned_at - $1::interval),
		d AS (UPDATE weir.contents SET scanned_at = scanned_at - $1::interval, expires_at = expires_at - $1::interval),
		e AS (UPDATE weir.scan_pace SET claimed_at = claimed_at - $1::interval)
		UPDATE weir.target_queue SET due_at = due_at - $1::interval, stale_before = stale_before - $1::interval WHERE status <> 'cold'`, d)
}

// holdRows makes waiting rows cold, bypassing the audit trail, which package hold tests.
func (f *fixture) holdRows(where string) {
	f.t.Helper()
	require.NoError(f.t, pgx.BeginFunc(f.t.Context(), f.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(f.t.Context(), `SET LOCAL session_replication_role = replica;
			INSERT INTO weir.moves (lane_id, from_status, to_status, n)
			SELECT lane_id, status, 'cold', count(*) FROM weir.target_queue WHERE `+where+` GROUP BY 1, 2;
			DELETE FROM weir.ready WHERE target_id IN (SELECT id FROM weir.target_queue WHERE `+where+`);
			UPDATE weir.target_queue SET status = 'cold', hold_event_id = id WHERE `+where)
		return err
	}))
}

func listTargetNames(claims []weirtype.Claim) []string {
	targets := make([]string, len(claims))
	for i, claim := range claims {
		targets[i] = claim.Target
	}
	return targets
}

func requireInvalid(t *testing.T, err error, reason string) {
	t.Helper()
	var invalid *weirtype.InvalidError
	require.ErrorAs(t, err, &invalid)
	require.ErrorContains(t, err, reason)
}
