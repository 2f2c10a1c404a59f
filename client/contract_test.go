package client_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/servertest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

// No node runs in these tests, so the provider receives no request.
const contractConfig = `
sources:
  ci: {driver: external, platform: github, queries: [current]}
  hub: {url: "http://127.0.0.1:1", queries: [nginx], accounts: [{username: me, token_env: MY_HUB_TOKEN}]}
`

// fixture is a client, and the database behind it.
type fixture struct {
	*client.Client
	t    *testing.T
	pool *pgxpool.Pool
}

// runOnBothBackends runs test over PostgreSQL and over HTTP.
func runOnBothBackends(t *testing.T, test func(*testing.T, fixture)) {
	t.Parallel()
	for name, connect := range map[string]func(*testing.T, *pgxpool.Pool) *client.Client{
		"PostgreSQL": func(_ *testing.T, pool *pgxpool.Pool) *client.Client { return client.New(pool) },
		"HTTP": func(t *testing.T, pool *pgxpool.Pool) *client.Client {
			s := servertest.Start(t, pool)
			c, err := client.Dial(s.URL+"/", s.Token(weirtype.RoleOperator))
			require.NoError(t, err)
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool := pgtest.Pool(t)
			configtest.Publish(t, pool, contractConfig)
			c := connect(t, pool)
			t.Cleanup(c.Close)
			test(t, fixture{c, t, pool})
		})
	}
}

func (in fixture) enqueueTargets(query string, n int) []string {
	targets := make([]string, n)
	for i := range targets {
		targets[i] = fmt.Sprintf(`%s/%d <é> & "x"`, query, i)
	}
	_, err := in.Enqueue(in.t.Context(), targets, client.EnqueueOptions{Source: "ci", Query: query})
	require.NoError(in.t, err)
	return targets
}

func (in fixture) claimRows(n int) []client.Claim {
	claims, err := in.Claim(in.t.Context(), client.ClaimRequest{Sources: []string{"ci"}, Owner: "me", Limit: n, Lease: time.Hour})
	require.NoError(in.t, err)
	require.Len(in.t, claims, n)
	return claims
}

func (in fixture) readCounts() queue.Counts {
	groups, err := queue.Count(in.t.Context(), in.pool)
	require.NoError(in.t, err)
	return groups[queue.Group{Source: "ci", Kind: queue.KindDigest, Scanner: "default"}]
}

func (in fixture) queryString(sql string) (text string) {
	require.NoError(in.t, in.pool.QueryRow(in.t.Context(), sql).Scan(&text))
	return text
}

func (in fixture) execSQL(sql string) {
	_, err := in.pool.Exec(in.t.Context(), sql)
	require.NoError(in.t, err)
}

func requireInvalid(t *testing.T, err error, reason string) {
	t.Helper()
	require.ErrorAs(t, err, new(*client.InvalidError))
	require.ErrorContains(t, err, reason)
}

func TestEnqueue_CountsNewAndExistingTargets(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx := t.Context()
		actual, err := in.Enqueue(ctx, []string{"nginx", "redis:7"}, client.EnqueueOptions{Query: "nginx", Priority: 7})
		require.NoError(t, err)
		require.Equal(t, client.Enqueued{New: 2}, actual)
		require.Equal(t, "hub nginx 7", in.queryString("SELECT DISTINCT concat_ws(' ', source, query, priority) FROM weir.targets"))
		actual, err = in.Enqueue(ctx, []string{"docker.io/library/nginx"}, client.EnqueueOptions{})
		require.NoError(t, err)
		require.Equal(t, client.Enqueued{Existing: 1}, actual)

		for _, invalidTarget := range []string{"", "\xff"} {
			_, err = in.Enqueue(ctx, []string{"good", invalidTarget}, client.EnqueueOptions{Source: "ci"})
			requireInvalid(t, err, "target 2")
		}
		require.Zero(t, in.readCounts())
	})
}

func TestComplete_AppliesOutcomesAndRejectsStaleLeases(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx := t.Context()
		in.execSQL("ALTER TABLE weir.target_queue ALTER id RESTART WITH 9007199254740993")
		targets := in.enqueueTargets("current", 6)
		c := in.claimRows(6)
		require.Contains(t, targets, c[0].Target)
		require.Equal(t, []any{"ci", 1}, []any{c[0].Source, c[0].Attempt})
		in.execSQL(fmt.Sprint("UPDATE weir.leases SET expires_at = now() WHERE target_id = ", c[4].ID))

		largest := json.RawMessage(`"` + strings.Repeat("<", weirtype.MaxResultBytes-2) + `"`)
		acks := []client.Ack{
			{Lease: c[0].Lease, Outcome: client.Done, Result: largest},
			{Lease: c[1].Lease, Outcome: client.Retry},
			{Lease: c[2].Lease, Outcome: client.Failed},
			{Lease: c[3].Lease, Outcome: client.Released, Delay: time.Hour},
			{Lease: c[4].Lease, Outcome: client.Done},
			{ID: c[5].ID, Token: "malformed", Outcome: client.Done},
		}
		for range 2 {
			receipt, err := in.Complete(ctx, acks...)
			require.NoError(t, err)
			require.ElementsMatch(t, []int64{c[0].ID, c[1].ID, c[2].ID, c[3].ID}, receipt.Accepted)
			require.ElementsMatch(t, []int64{c[4].ID, c[5].ID}, receipt.Rejected)
		}
		require.Equal(t, queue.Counts{Done: 1, Deferred: 2, Failed: 1, Leased: 2}, in.readCounts())
		require.Equal(t, "me"+string(largest), in.queryString("SELECT string_agg(owner || result::text, '') FROM weir.results WHERE outcome = 'done'"))

		receipt, err := in.Renew(ctx, 10*time.Hour, c[4].Lease, c[5].Lease)
		require.NoError(t, err)
		require.Equal(t, client.Receipt{Accepted: []int64{c[5].ID}, Rejected: []int64{c[4].ID}}, receipt)
		require.Equal(t, "1", in.queryString("SELECT count(*)::text FROM weir.leases WHERE expires_at > now() + '9 hours' AND NOT reserved"))
		_, err = in.Reserve(ctx, 20*time.Hour, c[5].Lease)
		require.NoError(t, err)
		require.Equal(t, "1", in.queryString("SELECT count(*)::text FROM weir.leases WHERE expires_at > now() + '19 hours' AND reserved"))
	})
}

func TestClient_RejectsInvalidRequests(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx := t.Context()
		_, err := in.Claim(ctx, client.ClaimRequest{Sources: []string{"ci"}, Limit: weirtype.MaxBatch + 1})
		requireInvalid(t, err, "over the limit")
		_, err = in.Complete(ctx, client.Ack{Outcome: "cold"})
		requireInvalid(t, err, "no outcome")
		_, err = in.Complete(ctx, client.Ack{Outcome: client.Done, Result: json.RawMessage("{")})
		requireInvalid(t, err, "not JSON")
		requireInvalid(t, in.Work(ctx, nil, client.WithScanner("a&b")), `unknown scanner "a&b"`)
		requireInvalid(t, in.Pass(ctx, "hub", "other", client.PassOptions{}), "no query")
		_, err = in.Pause(ctx, "no/such")
		require.ErrorIs(t, err, client.ErrUnknownSource)
		require.ErrorContains(t, err, "no/such")
	})
}

func TestAcquireContents_ReportsEachState(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx := t.Context()
		in.enqueueTargets("current", 2)
		c := in.claimRows(2)
		acquire := func(lease client.Lease) client.Content {
			contents, err := in.AcquireContents(ctx, client.ContentRequest{Lease: lease, Digest: "sha256:same"})
			require.NoError(t, err)
			return contents[0]
		}
		require.Equal(t, client.ContentRejected, acquire(client.Lease{ID: c[0].ID}).State)
		require.Equal(t, client.ContentGranted, acquire(c[0].Lease).State)
		busy := acquire(c[1].Lease)
		require.Equal(t, client.ContentBusy, busy.State)
		require.Positive(t, busy.Wait)

		require.ErrorIs(t, in.SubmitContent(ctx, c[1].Lease, time.Hour), client.ErrLeaseLost)
		require.NoError(t, in.SubmitContent(ctx, c[0].Lease, time.Hour))
		result := json.RawMessage(`{"sbom":"<here>"}`)
		require.ErrorIs(t, in.IngestContent(ctx, "sha256:same", c[1].Token, result), client.ErrLeaseLost)
		require.NoError(t, in.IngestContent(ctx, "sha256:same", c[0].Token, result))
		scanned := acquire(c[1].Lease)
		require.Equal(t, []any{client.ContentScanned, result}, []any{scanned.State, scanned.Result})
	})
}

func TestWork_ScansEachTargetOnce(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		targets := in.enqueueTargets("current", 1200)
		var (
			mu      sync.Mutex
			scanned []string
		)
		require.NoError(t, in.Work(t.Context(), func(_ context.Context, job *client.Job) (any, error) {
			mu.Lock()
			defer mu.Unlock()
			scanned = append(scanned, job.Target)
			if job.Target == targets[0] {
				return nil, client.Fail(errors.New("unreadable"))
			}
			return job.Attempt, nil
		}, client.WithSources("ci"), client.WithConcurrency(100), client.WithLease(time.Hour), client.WithOwner("rack 7"), client.Drain()))
		var owners string
		require.NoError(t, in.pool.QueryRow(t.Context(), "SELECT string_agg(DISTINCT owner, ',') FROM weir.results").Scan(&owners))
		require.Contains(t, owners, "rack 7")
		require.ElementsMatch(t, targets, scanned)
		require.Equal(t, queue.Counts{Done: 1199, Failed: 1}, in.readCounts())
	})
}

func TestWork_ClaimsOnlyFromItsSources(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx, image := t.Context(), "docker.io/library/nginx@sha256:"+strings.Repeat("a", 64)
		in.enqueueTargets("current", 3)
		in.claimRows(1)
		_, err := in.Enqueue(ctx, []string{image}, client.EnqueueOptions{})
		require.NoError(t, err)

		var scanned []string
		scan := func(_ context.Context, job *client.Job) (any, error) {
			scanned = append(scanned, job.Target)
			return nil, nil
		}
		require.NoError(t, in.Work(ctx, scan, client.WithSources("hub"), client.Drain()), "the other source's work must not hold up a drain")
		require.Equal(t, []string{image}, scanned)
		require.Equal(t, queue.Counts{Pending: 2, Leased: 1}, in.readCounts())

		requireInvalid(t, in.Work(ctx, scan, client.WithSources("hub", "a&b"), client.Drain()), `unknown source "a&b"; expected one of: ci, hub`)
		requireInvalid(t, in.Work(ctx, scan, client.WithSources("")), `unknown source ""`)
		require.ErrorIs(t, in.Work(ctx, scan, client.Drain()), weirtype.ErrSourcesRequired)
		claims, err := in.Claim(ctx, client.ClaimRequest{Sources: []string{"hub", "ci", "hub"}, Limit: 5})
		require.NoError(t, err)
		require.Len(t, claims, 2)
	})
}

func TestWork_LongPollsAndDetectsLostLease(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		started, cause, ended := make(chan struct{}), make(chan error, 1), make(chan error, 1)
		go func() {
			ended <- in.Work(ctx, func(scan context.Context, _ *client.Job) (any, error) {
				close(started)
				<-scan.Done()
				stop()
				cause <- context.Cause(scan)
				return nil, nil
			}, client.WithSources("ci"), client.WithLease(weirtest.ShortLease))
		}()
		in.enqueueTargets("current", 1)
		<-started
		in.execSQL("UPDATE weir.leases SET token = gen_random_uuid(), expires_at = now() + '1 hour'")
		require.ErrorIs(t, <-cause, client.ErrLeaseLost)
		require.NoError(t, <-ended)
		require.Equal(t, queue.Counts{Leased: 1}, in.readCounts())
	})
}

func TestClient_RequestsPassAndListsSecretEnv(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		require.NoError(t, in.Pass(t.Context(), "hub", "nginx", client.PassOptions{Deep: true}))
		require.Equal(t, "hub nginx t", in.queryString("SELECT concat_ws(' ', source, query, deep) FROM weir.pass_requests"))
		names, err := in.SecretEnv(t.Context())
		require.NoError(t, err)
		require.Contains(t, names, "MY_HUB_TOKEN")
	})
}

func TestApply_HoldsAndReactivatesRows(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx := t.Context()
		const stale = 6000 // a manifest larger than the stream buffers
		in.enqueueTargets("current", 1)
		configtest.RetireQueries(t, in.pool, "ci", "retired")
		in.enqueueTargets("retired", stale)
		var manifest bytes.Buffer
		plan, err := in.Plan(ctx, &manifest, client.PlanOptions{Source: "ci"})
		require.NoError(t, err)
		require.Equal(t, []int64{stale, 1}, []int64{plan.Entries, plan.Kept})

		apply := func(text, hash string) (client.ApplyOutcome, error) {
			return in.Apply(ctx, strings.NewReader(text), client.ApplyOptions{Hash: hash, Reason: "50% & more", Actor: "auditor"})
		}
		getRefusalCause := func(text, hash string) any {
			_, err := apply(text, hash)
			refusal, ok := errors.AsType[*client.Refusal](err)
			require.True(t, ok, err)
			return refusal.Cause
		}
		require.Equal(t, client.SourceNotStopped, getRefusalCause(manifest.String(), plan.Hash))
		state, err := in.Pause(ctx, "ci")
		require.NoError(t, err)
		require.Equal(t, client.SourceState{Name: "ci", State: "paused", Paused: true, Stopped: true}, state)
		require.Equal(t, client.WrongHash, getRefusalCause(manifest.String(), strings.Repeat("0", 64)))
		require.Equal(t, client.BadManifest, getRefusalCause("not a manifest\n"+manifest.String(), plan.Hash))

		outcome, err := apply(manifest.String(), plan.Hash)
		require.NoError(t, err)
		require.Equal(t, []any{client.Applied, int64(stale)}, []any{outcome.Result, outcome.Changed})
		require.Equal(t, queue.Counts{Pending: 1, Cold: stale}, in.readCounts())

		manifest.Reset()
		reactivation, err := in.PlanReactivation(ctx, &manifest, client.ReactivationOptions{Hash: plan.Hash, Query: "retired"})
		require.NoError(t, err)
		_, err = apply(manifest.String(), reactivation.Hash)
		require.NoError(t, err)
		state, err = in.Resume(ctx, "ci")
		require.NoError(t, err)
		require.Equal(t, "running", state.State)
		require.Equal(t, queue.Counts{Pending: stale + 1}, in.readCounts())

		var hashes []string
		for record, err := range in.PolicyLog(ctx, "ci") {
			require.NoError(t, err)
			require.Equal(t, "50% & more", record.Reason)
			require.Regexp(t, `^(token:operator-\w+ for )?auditor$`, record.Actor)
			require.Equal(t, strings.HasSuffix(t.Name(), "HTTP"), record.Actor != "auditor", "over HTTP the token is named")
			hashes = append(hashes, record.Hash)
		}
		require.Equal(t, []string{plan.Hash, reactivation.Hash}, hashes)
	})
}
