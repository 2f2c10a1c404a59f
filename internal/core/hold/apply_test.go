package hold_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/base/holdmanifest"
	"github.com/weirq/weir/internal/core/queue"
)

func (f *fixture) listRecords() (records []client.PolicyRecord) {
	f.t.Helper()
	for record, err := range f.PolicyLog(f.ctx, "") {
		require.NoError(f.t, err)
		records = append(records, record)
	}
	return records
}

// rewriteManifest makes an intact manifest, as another program could, from an edited p.
func (f *fixture) rewriteManifest(p plan, edit func(*holdmanifest.Entry)) plan {
	f.t.Helper()
	in, err := holdmanifest.NewReader(strings.NewReader(p.text))
	require.NoError(f.t, err)
	var text bytes.Buffer
	out := holdmanifest.NewWriter(&text, p.ManifestHeader)
	_, err = in.Read(func(e holdmanifest.Entry) error { edit(&e); return out.Add(e) })
	require.NoError(f.t, err)
	summary, err := out.Close(p.OmittedRows)
	require.NoError(f.t, err)
	return plan{summary, text.String()}
}

func TestHold_ChangesOnlyStatusAndTimeAndIsAudited(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 2)
	f.completeClaim(f.claimRows(1)[0], client.Retry)
	f.addAnchors("old", 1)
	f.addDigests("keep", 1)
	before := f.dumpRows("status", "updated_at", "hold_event_id")

	p := f.applyHold()
	require.Equal(t, before, f.dumpRows("status", "updated_at", "hold_event_id"))
	require.Equal(t, []string{"deferred old", "pending old", "pending old"}, queryValue[[]string](f, `
		SELECT array_agg(e.from_status || ' ' || e.query ORDER BY t.id) FROM weir.target_queue t
		JOIN weir.policy_events e ON e.id = t.hold_event_id AND e.target_id = t.id AND e.prior_updated_at < t.updated_at
		WHERE t.status = 'cold'`))

	log := f.listRecords()
	require.Equal(t, []client.PolicyRecord{{
		ID: log[0].ID, Hash: p.Hash, Action: "hold", Source: "hub", Platform: "docker", Queries: []string{"old"}, QueryCount: 1, Entries: 3, Cold: 3,
		Actor: "operator", Reason: "retired", AppliedAt: log[0].AppliedAt,
	}}, log)
	require.Zero(t, queryValue[int64](f, `SELECT count(*) FROM weir.policy_batches`))
}

func TestApply_RepeatIsAlwaysDuplicate(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 2)
	held := f.applyHold()
	requireDuplicate := func(p plan) {
		t.Helper()
		before := f.getChecksum()
		outcome, err := f.tryApply(f.ctx, p)
		require.NoError(t, err)
		require.Equal(t, client.Duplicate, outcome.Result)
		require.Zero(t, outcome.Changed)
		require.Equal(t, before, f.getChecksum())
	}
	requireDuplicate(held)

	reactivation := f.planReactivation(held, "")
	f.applyPlan(reactivation)
	f.resumeSource()
	f.publishQueries("keep", "old")
	requireDuplicate(held)
	requireDuplicate(reactivation)
}

func TestApply_RefusalChangesNothing(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		invalidate             func(*fixture, *plan)
		cause, expectedMessage string
	}{
		"running source": {func(f *fixture, _ *plan) { f.resumeSource() }, "source_not_stopped", "weir source pause hub"},
		"pass in progress": {func(f *fixture, _ *plan) {
			f.execSQL(`INSERT INTO weir.rotations (source, owner, token, expires_at, query, requested) VALUES ('hub', 'n', 't', now() + '1h', 'keep', false)`)
		}, "source_not_stopped", "in progress"},
		"wrong hash": {func(_ *fixture, p *plan) { p.Hash = strings.Repeat("0", 64) }, "wrong_hash", "weir policy show"},
		"edited":     {func(_ *fixture, p *plan) { p.text = strings.Replace(p.text, "pending", "deferred", 1) }, "bad_manifest", "edited"},
		"truncated":  {func(_ *fixture, p *plan) { p.text, _, _ = strings.Cut(p.text, "\nhash") }, "bad_manifest", "truncated"},
		"other installation": {func(f *fixture, _ *plan) {
			f.execSQL(`UPDATE weir.installation SET id = gen_random_uuid()`)
		}, "other_installation", "another installation"},
		"query is restored": {func(f *fixture, _ *plan) { f.publishQueries("keep", "old") }, "policy_changed", "plan again"},
		"query is restored, and the manifest has the new policy hash": {func(f *fixture, p *plan) {
			f.publishQueries("keep", "old")
			p.PolicyHash = f.planHold().PolicyHash
			*p = f.rewriteManifest(*p, func(*holdmanifest.Entry) {})
		}, "bad_manifest", "not retired"},
		"claimed and released": {func(f *fixture, _ *plan) {
			f.resumeSource()
			f.completeClaim(f.claimRows(1)[0], client.Released)
			f.pauseSource()
		}, "rows_blocked", "changed blocks 1"},
		"finished": {func(f *fixture, _ *plan) {
			f.resumeSource()
			f.completeClaim(f.claimRows(1)[0], client.Done)
			f.pauseSource()
		}, "rows_blocked", "changed blocks 1"},
		"tag enqueued again": {func(f *fixture, _ *plan) { f.enqueueTargets("hub", "", "127.0.0.1:1/secret/image:v1") }, "rows_blocked", "changed blocks 1"},
		"adopted with its digests": {func(f *fixture, _ *plan) {
			_, err := queue.Adopt(f.ctx, f.pool, "hub", "keep", []string{"127.0.0.1:1/secret/image"})
			require.NoError(f.t, err)
		}, "rows_blocked", "changed blocks 3"},
		"row locked": {func(f *fixture, _ *plan) {
			f.beginTx(`SELECT FROM weir.target_queue ORDER BY id LIMIT 1 FOR NO KEY UPDATE`)
		}, "rows_blocked", "busy blocks 1"},
		"rows that do not exist": {func(f *fixture, p *plan) {
			*p = f.rewriteManifest(*p, func(e *holdmanifest.Entry) { e.ID += 100 })
		}, "rows_blocked", "changed blocks 4"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.addDigests("old", 2)
			f.enqueueTargets("hub", "old", "127.0.0.1:1/secret/image", "127.0.0.1:1/secret/image:v1")
			f.pauseSource()
			p := f.planHold()
			tc.invalidate(f, &p)

			refusal := f.requireRefused(p)
			require.EqualValues(t, tc.cause, refusal.Cause)
			require.ErrorContains(t, refusal, tc.expectedMessage)
		})
	}
}

func TestApply_BlockedBatchRollsBackEarlierBatches(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 5001)
	f.pauseSource()
	p := f.planHold()
	f.execSQL(`UPDATE weir.target_queue SET updated_at = now() WHERE id = 5001`)
	require.Equal(t, map[string]int64{"changed": 1}, f.requireRefused(p).Blocked)

	f.execSQL(`UPDATE weir.target_queue SET updated_at = now() WHERE id = 1`)
	require.Equal(t, map[string]int64{"changed": 2}, f.requireRefused(p).Blocked)
}

func TestApply_AcceptsCRLFAndBOM(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests(`ré "tiré" \ 日本`, 2)
	f.pauseSource()
	p := f.planHold()
	p.text = "\ufeff" + strings.ReplaceAll(p.text, "\n", "\r\n") + "\r\n\r\n"
	f.applyPlan(p)
	require.EqualValues(t, 2, f.countCold())
}

func TestApply_DisabledSourceNeedsNoPause(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 1)
	f.publishConfig(formatHubConfig("keep") + "supervisor: {sources: {hub: {enabled: false}}}")
	f.applyPlan(f.planHold())
	require.EqualValues(t, 1, f.countCold())
}

func TestApply_RequiresHashAndReason(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	p := f.planHold()
	for _, opts := range []client.ApplyOptions{{Reason: "x"}, {Hash: p.Hash[:12], Reason: "x"}, {Hash: p.Hash, Reason: " "}, {Hash: p.Hash, Reason: "a\x00b"}} {
		_, err := f.Apply(f.ctx, strings.NewReader(p.text), opts)
		require.ErrorAs(t, err, new(*client.InvalidError), opts)
	}
}

func TestApply_NeedsOnlyOneConnection(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 2)
	cfg := f.pool.Config()
	cfg.MaxConns = 1
	pool, err := pgxpool.NewWithConfig(f.ctx, cfg)
	require.NoError(t, err)
	defer pool.Close()
	f.Client = client.New(pool)
	require.EqualValues(t, 2, f.applyHold().Entries)
}
