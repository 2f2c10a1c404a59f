package discovery_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/core/discovery"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestRotation_RunsOnePassPerInterval(t *testing.T) {
	f := newFixture(t, "queries: [a, b]")
	j := f.requireOneJob("query_pass")
	require.True(t, f.isBusy())
	r := f.runUntil(j, 2)
	f.restartCrawler()

	require.Empty(t, f.runTick())
	require.NoError(t, f.runJob(j), "a copy of the job does nothing")
	require.Equal(t, "a", *f.getState().Passing)
	r.resume()

	require.NoError(t, f.runJob(j), "nor does a replay")
	require.Len(t, f.listPasses(), 1)
	require.False(t, f.isBusy())
	require.Empty(t, f.runTick())
	require.WithinDuration(t, f.getLastPass().FinishedAt.Add(time.Hour), *f.getState().NextPassAt, time.Minute)
}

func TestRotation_CursorSurvivesQueryEdits(t *testing.T) {
	f := newFixture(t, "queries: [a, b, c]")
	f.runPass()
	for list, expected := range map[string]string{"[z, c, a, b]": "b", "[a, c]": "c", "[a]": "a", "[]": ""} {
		f.publishSettings("queries: " + list)
		require.Equal(t, expected, f.getState().Cursor, list)
	}
}

func TestTick_RedispatchesLostPass(t *testing.T) {
	f := newFixture(t)
	lost := f.requireOneJob("query_pass")
	f.expireLeases()
	require.False(t, f.isBusy())

	next := f.requireOneJob("query_pass")
	require.NoError(t, f.runJob(lost))
	require.Empty(t, f.listPasses())
	require.NoError(t, f.runJob(next))
	require.Equal(t, "a deep completed 5 10", describePass(f.getLastPass()))
}

func TestRequestPass_KeepsCursor(t *testing.T) {
	f, _ := newFixtureAfterDeepPass(t, "queries: [a, b, c]")
	before := f.getState()

	f.requestPass("a", true)
	f.requestPass("a", false)
	require.True(t, f.getState().Queries[0].Requested)
	require.NoError(t, f.runJob(f.requireOneJob("query_pass")))

	require.Equal(t, "a deep completed 5 0", describePass(f.getLastPass()))
	require.True(t, f.getLastPass().Requested)
	require.Empty(t, f.runTick(), "the two requests were merged")
	require.Equal(t, "b", f.getState().Cursor)
	require.Equal(t, before.NextPassAt, f.getState().NextPassAt)
}

func TestRequestPass_SurvivesInterruptedOrEarlierPass(t *testing.T) {
	f, _ := newFixtureAfterDeepPass(t)
	f.requestPass("a", true)
	dead := f.runUntil(f.requireOneJob("query_pass"), 2)
	f.expireLeases()

	r := f.runUntil(f.requireOneJob("query_pass"), 2)
	dead.resume()
	f.requestPass("a", false)
	r.resume()
	require.Equal(t, "a deep completed 5 0", describePass(f.getLastPass()))

	require.NoError(t, f.runJob(f.requireOneJob("query_pass")))
	require.Equal(t, "a ordinary completed 2 0", describePass(f.getLastPass()))
	require.Empty(t, f.runTick())
}

func TestRequestPass_RejectsInvalidRequest(t *testing.T) {
	f := newFixture(t)
	requireRejected := func(source, query, expectedMessage string) {
		t.Helper()
		err := discovery.RequestPass(t.Context(), f.pool, source, query, false)
		require.ErrorAs(t, err, new(*weirtype.InvalidError))
		require.ErrorContains(t, err, expectedMessage)
	}
	requireRejected("nowhere", "a", "no source")
	requireRejected("hub", "A", "no query")
	requireRejected("hub", "a\x00", "not plain")
	f.execSQL("UPDATE weir.sources SET paused = true")
	requireRejected("hub", "a", "paused")
	f.publishSettings("enabled: false")
	requireRejected("hub", "a", "disabled")
	f.execSQL("UPDATE weir.sources SET driver = 'external'")
	requireRejected("hub", "a", "external")

	require.Empty(t, queryColumn[string](f, "SELECT query FROM weir.pass_requests"))
}

func TestPass_PauseCancelsPendingRequest(t *testing.T) {
	f := newFixture(t, "retry: {lease: "+weirtest.ShortLease.String()+"}")
	r := f.runUntil(f.dispatchPass(), 3)

	f.execSQL("UPDATE weir.sources SET paused = true")
	r.wait()

	require.False(t, f.isBusy())
	require.Equal(t, weirtype.CategoryInterrupted, *f.getLastPass().Category)
	require.Empty(t, f.runTick())
	f.execSQL("UPDATE weir.sources SET paused = false")
	require.Equal(t, "a", f.requireOneJob("query_pass").Query, "with no backoff")
}

func TestPass_StopsWhenPolicyChanges(t *testing.T) {
	f := newFixture(t)
	r := f.runUntil(f.dispatchPass(), 3)

	f.publishSettings("page_size: 5")
	r.resume()

	require.Equal(t, "a deep failed 2 4", describePass(f.getLastPass()))
	require.Equal(t, "a deep completed 2 6", describePass(f.runPass()))
}

func TestCrawler_SendsNothingAfterPause(t *testing.T) {
	f := newFixtureWithGap(t)
	f.skipPassInterval()
	f.execSQL("UPDATE weir.retries SET due_at = now()")
	jobs := f.runTick()
	require.Len(t, jobs, 2)
	f.ResetLog()
	f.execSQL("UPDATE weir.sources SET paused = true")

	for _, j := range jobs {
		require.True(t, f.isBusy())
		require.NoError(t, f.runJob(j))
	}

	require.False(t, f.isBusy())
	require.Empty(t, f.Requests(fakehub.Match{}))
	require.Len(t, f.listPasses(), 1)
}

func TestTick_SkipsLockedSource(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, pgx.BeginFunc(t.Context(), f.pool, func(tx pgx.Tx) error {
		_, err := configstore.Lock(t.Context(), tx, "hub")
		require.Empty(t, f.runTick())
		return err
	}))
	f.requireOneJob("query_pass")
}

func TestPass_PanicReleasesLease(t *testing.T) {
	f := newFixture(t)
	j := f.dispatchPass()

	require.Panics(t, func() {
		_, _ = f.crawler.RunPass(t.Context(), discovery.PassTask{Source: "hub", Query: "a", Token: j.Token},
			func(context.Context, pgx.Tx) error { panic("a bug") })
	})

	require.Equal(t, "a deep failed 4 8", describePass(f.getLastPass()))
	require.False(t, f.isBusy())
}

func TestPrune_KeepsRetriesAndLastPasses(t *testing.T) {
	f := newFixtureWithGap(t, "queries: [a, b]")
	f.runPass()
	f.runPass()
	f.requestPass("b", false)
	f.publishSettings()
	require.InDelta(t, 8.0/(6+2), f.getState().Queries[0].NewPerRequest, 0.001)
	require.NoError(t, discovery.Prune(t.Context(), f.pool))
	require.Len(t, f.listPasses(), 3)

	f.execSQL("UPDATE weir.passes SET finished_at = now() - interval '31 days'")
	require.NoError(t, discovery.Prune(t.Context(), f.pool))

	require.Equal(t, []weirtype.Pass{*f.getState().Queries[0].LastPass}, f.listPasses())
	require.Equal(t, []string{"a"}, queryColumn[string](f, "SELECT query FROM weir.query_states UNION ALL SELECT query FROM weir.pass_requests"))
	require.Len(t, f.listRetries(), 1)
}

func TestListPasses_FiltersInOrder(t *testing.T) {
	f := newFixture(t)
	f.execSQL(`INSERT INTO weir.passes (source, query, kind, requested) SELECT 'hub', n % 2, 'deep', false FROM generate_series(1, 4500) n`)

	odd := collectRows(f, discovery.ListPasses(t.Context(), f.pool, weirtype.PassFilter{Source: "hub", Query: "1", Outcome: weirtype.PassRunning}))

	require.Len(t, odd, 2250)
	require.EqualValues(t, 4499, odd[2249].ID)
	require.ErrorContains(t, weirtype.PassFilter{Outcome: "done"}.Check(), "completed_with_retries")
}
