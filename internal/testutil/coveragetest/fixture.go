// Package coveragetest builds the queues that coverage and explain report on, by
// running the real resolver and queue against a registry on loopback.
package coveragetest

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/core/pin"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/registrytest"
	"github.com/weirq/weir/internal/testutil/resolvertest"
)

// The source that points at the registry, and the query that it starts with.
const (
	Source = "reg"
	Query  = "team/*"
)

// Fixture is an installation without a node, so the test runs each step itself.
type Fixture struct {
	Pool     *pgxpool.Pool
	Registry *registrytest.Registry
	Queue    *queue.Queue
	Client   *client.Client

	t testing.TB
}

// New returns a Fixture with the scanner syft, whose query has not been listed.
func New(t testing.TB, settings ...string) *Fixture {
	pool := pgtest.Pool(t)
	f := &Fixture{t: t, Pool: pool, Registry: registrytest.Start(t), Queue: queue.New(pool), Client: client.New(pool)}
	t.Cleanup(f.Queue.Close)
	t.Cleanup(f.Client.Close)
	f.Configure("syft", Query, settings...)
	return f
}

// Configure publishes the scanners, the registry source with one query, and the external source ci.
func (f *Fixture) Configure(scanners, query string, settings ...string) {
	f.t.Helper()
	configtest.Publish(f.t, f.Pool, "scanners: ["+scanners+"]\nsources:\n  ci: {driver: external, platform: github}\n"+
		f.Registry.Source(Source, append(settings, `queries: ["`+query+`"]`)...))
}

// Name returns a repository, tag or digest of the registry as a target.
func (f *Fixture) Name(path string) string { return f.Registry.Host + "/" + path }

// Exec runs SQL.
func (f *Fixture) Exec(sql string, args ...any) {
	f.t.Helper()
	_, err := f.Pool.Exec(f.t.Context(), sql, args...)
	require.NoError(f.t, err)
}

// Enqueue adds targets. An empty query means a manual enqueue.
func (f *Fixture) Enqueue(source, query string, targets ...string) {
	f.t.Helper()
	_, err := enqueue.New(f.Pool).Enqueue(f.t.Context(), targets, weirtype.EnqueueOptions{Source: source, Query: query})
	require.NoError(f.t, err)
}

// Discover writes the state of a completed pass of every query, in which Query found
// repositories.
func (f *Fixture) Discover(repositories ...string) {
	f.t.Helper()
	for _, repository := range repositories {
		f.Enqueue(Source, Query, f.Name(repository))
	}
	f.Exec(`DELETE FROM weir.query_states;
		INSERT INTO weir.query_states (source, query, policy_hash, incomplete, deep_at, listed_at)
		SELECT source, query, policy_hash, false, now(), now() FROM weir.source_queries`)
}

// Resolve lists every anchor that may be listed, whether or not it is due.
func (f *Fixture) Resolve() {
	f.t.Helper()
	ctx := f.t.Context()
	f.Exec(`SELECT weir.requeue(ARRAY(SELECT id FROM weir.target_queue WHERE kind = 'anchor'), clock_timestamp())`)
	require.NoError(f.t, pin.AdmitAnchors(ctx, f.Pool))
	r, dispatcher := resolvertest.NewResolver(f.Pool)
	for {
		require.NoError(f.t, r.Poll(ctx))
		jobs := dispatcher.TakeTasks()
		if len(jobs) == 0 {
			return
		}
		for _, job := range jobs {
			if err := r.Resolve(ctx, job); err != nil {
				require.IsType(f.t, &provider.Failure{}, err)
			}
		}
	}
}

// Claim leases all that is due for a scanner.
func (f *Fixture) Claim(scanner string) []weirtype.Claim {
	f.t.Helper()
	claims, err := f.Queue.Claim(f.t.Context(), weirtype.ClaimRequest{Scanner: scanner, Owner: "worker", Limit: weirtype.MaxBatch, Lease: time.Hour})
	require.NoError(f.t, err)
	require.NotEmpty(f.t, claims)
	return claims
}

// Complete settles claims with one outcome and result.
func (f *Fixture) Complete(claims []weirtype.Claim, outcome weirtype.Outcome, result string) {
	f.t.Helper()
	acks := make([]weirtype.Ack, len(claims))
	for i, claim := range claims {
		acks[i] = weirtype.Ack{Lease: claim.Lease, Outcome: outcome, Result: json.RawMessage(result)}
	}
	receipt, err := f.Queue.Complete(f.t.Context(), acks)
	require.NoError(f.t, err)
	require.Empty(f.t, receipt.Rejected)
}

// Scan claims every due row for syft, and completes each with outcome and result.
func (f *Fixture) Scan(outcome weirtype.Outcome, result string) {
	f.t.Helper()
	f.Complete(f.Claim("syft"), outcome, result)
}

// Rescan queues every settled, current digest again.
func (f *Fixture) Rescan() {
	f.t.Helper()
	_, err := queue.Rescan(f.t.Context(), f.Pool, weirtype.RescanRequest{})
	require.NoError(f.t, err)
}

// Pause pauses Source.
func (f *Fixture) Pause() {
	f.t.Helper()
	_, err := f.Client.Pause(f.t.Context(), Source)
	require.NoError(f.t, err)
}

// Apply plans a hold or, given the hash of one, its reactivation, and applies that
// as operator. It returns the manifest's hash.
func (f *Fixture) Apply(reverses, reason string) string {
	f.t.Helper()
	f.Pause()
	var (
		ctx      = f.t.Context()
		manifest bytes.Buffer
		plan     client.PlanSummary
		err      error
	)
	if reverses == "" {
		plan, err = f.Client.Plan(ctx, &manifest, client.PlanOptions{Source: Source})
	} else {
		plan, err = f.Client.PlanReactivation(ctx, &manifest, client.ReactivationOptions{Hash: reverses})
	}
	require.NoError(f.t, err)
	_, err = f.Client.Apply(ctx, &manifest, client.ApplyOptions{Hash: plan.Hash, Reason: reason, Actor: "operator"})
	require.NoError(f.t, err)
	_, err = f.Client.Resume(ctx, Source)
	require.NoError(f.t, err)
	return plan.Hash
}

// AgeScans makes every scan so far older by d.
func AgeScans(t testing.TB, pool *pgxpool.Pool, d time.Duration) {
	t.Helper()
	_, err := pool.Exec(t.Context(), `
		WITH r AS (UPDATE weir.results SET claimed_at = claimed_at - $1::interval, finished_at = finished_at - $1, scanned_at = scanned_at - $1),
		     c AS (UPDATE weir.contents SET scanned_at = scanned_at - $1),
		     t AS (UPDATE weir.target_queue SET stale_before = stale_before - $1 WHERE kind = 'digest')
		UPDATE weir.revisits SET settled_at = settled_at - $1 WHERE lane_id IN (SELECT id FROM weir.lanes WHERE kind = 'digest')`, d)
	require.NoError(t, err)
}

// SeedRepositories writes repositories of tags directly into the tables. Each tag has an image for
// two platforms, and each image a done row for syft.
func (f *Fixture) SeedRepositories(repositories, tags int) {
	f.t.Helper()
	f.Exec(`
		WITH made AS (
			INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform)
			SELECT $1, $2::text || r, 'v' || t, 'sha256:' || encode(sha256(format('%s %s', r, t)::bytea), 'hex'),
			       'sha256:' || encode(sha256(format('%s %s %s', r, t, p)::bytea), 'hex'), p
			FROM generate_series(1, $3::integer) r, generate_series(1, $4::integer) t, unnest('{linux/amd64,linux/arm64}'::text[]) p
			RETURNING repository || '@' || image_digest AS target
		), admitted AS (
			INSERT INTO weir.target_queue (source, platform, kind, scanner, target, query, priority, lane_id, status)
			SELECT $1, (SELECT platform FROM weir.sources WHERE name = $1), 'digest', 'syft', target, $5, 0, 1, 'done' FROM made RETURNING id
		)
		INSERT INTO weir.results (target_id, claimed_at, finished_at, token, attempt, outcome, owner, result)
		SELECT id, now(), now(), gen_random_uuid(), 1, 'done', 'worker', json_build_object('output', '/reports/' || id) FROM admitted`,
		Source, f.Name("team/app"), repositories, tags, Query)
}

// CountRowsRead returns how many rows and index entries of the large tables fn makes the
// database read.
func (f *Fixture) CountRowsRead(fn func()) int64 {
	f.t.Helper()
	ctx := f.t.Context()
	// Statistics are flushed per connection, so each of the pool's connections is flushed.
	count := func() (n int64) {
		for _, conn := range f.Pool.AcquireAllIdle(ctx) {
			_, err := conn.Exec(ctx, `SELECT pg_stat_force_next_flush()`)
			conn.Release()
			require.NoError(f.t, err)
		}
		require.NoError(f.t, f.Pool.QueryRow(ctx, `
			SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE relname = ANY ($1))
			     + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = ANY ($1))`,
			[]string{"target_queue", "tags", "results"}).Scan(&n))
		return n
	}
	before := count()
	fn()
	return count() - before
}
