package enqueue_test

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
  a: {driver: registry, url: "https://a.example", queries: [one, two]}
  b: {driver: registry, url: "https://b.example"}
  feed: {driver: external, platform: github}
`

type fixture struct {
	*enqueue.Enqueuer
	t     *testing.T
	pool  *pgxpool.Pool
	queue *queue.Queue
}

// newFixture publishes config, and checks the queue's invariants when the test ends.
func newFixture(t *testing.T, config string) *fixture {
	t.Helper()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, config)
	f := &fixture{Enqueuer: enqueue.New(pool), t: t, pool: pool, queue: queue.New(pool)}
	t.Cleanup(func() {
		f.queue.Close()
		pgtest.CheckQueueInvariants(t, pool)
	})
	return f
}

func formatDigest(repository string, number int) string {
	return fmt.Sprintf("%s@sha256:%064x", repository, number)
}

func formatDigests(repository string, count int) []string {
	targets := make([]string, count)
	for i := range targets {
		targets[i] = formatDigest(repository, i)
	}
	return targets
}

func (f *fixture) enqueueTargets(options weirtype.EnqueueOptions, targets ...string) weirtype.Enqueued {
	f.t.Helper()
	result, err := f.Enqueue(f.t.Context(), targets, options)
	require.NoError(f.t, err)
	return result
}

func (f *fixture) addTargets(targets ...string) weirtype.Enqueued {
	f.t.Helper()
	return f.enqueueTargets(weirtype.EnqueueOptions{}, targets...)
}

func (f *fixture) claimRows(scanner string, limit int) []weirtype.Claim {
	f.t.Helper()
	claims, err := f.queue.Claim(f.t.Context(), weirtype.ClaimRequest{Scanner: scanner, Sources: []string{"a", "b"}, Limit: limit, Lease: time.Hour})
	require.NoError(f.t, err)
	return claims
}

func (f *fixture) completeClaims(claims []weirtype.Claim) {
	f.t.Helper()
	acks := weirtype.NewReleaseAcks(claims)
	for i := range acks {
		acks[i].Outcome = weirtype.Done
	}
	receipt, err := f.queue.Complete(f.t.Context(), acks)
	require.NoError(f.t, err)
	require.Empty(f.t, receipt.Rejected)
}

func (f *fixture) execSQL(sql string, args ...any) {
	f.t.Helper()
	_, err := f.pool.Exec(f.t.Context(), sql, args...)
	require.NoError(f.t, err)
}

// queryColumn returns the only column of a query as text.
func (f *fixture) queryColumn(sql string) []string {
	f.t.Helper()
	rows, _ := f.pool.Query(f.t.Context(), "SELECT coalesce(v::text, 'null') FROM ("+sql+") q (v)")
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(f.t, err)
	return values
}

func (f *fixture) listStatuses() []string {
	f.t.Helper()
	return f.queryColumn("SELECT status FROM weir.targets ORDER BY id")
}

// holdAllRows makes every row cold, without the audit events that package hold tests.
func (f *fixture) holdAllRows() {
	f.t.Helper()
	require.NoError(f.t, pgx.BeginFunc(f.t.Context(), f.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(f.t.Context(), `SET LOCAL session_replication_role = replica;
			INSERT INTO weir.moves (lane_id, from_status, to_status, n) SELECT lane_id, status, 'cold', count(*) FROM weir.target_queue GROUP BY 1, 2;
			DELETE FROM weir.ready;
			UPDATE weir.target_queue SET status = 'cold', hold_event_id = id`)
		return err
	}))
}

func listTargets(claims []weirtype.Claim) []string {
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
