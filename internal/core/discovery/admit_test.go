package discovery_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

func TestPass_CommitsEachPageBeforeRequestingNext(t *testing.T) {
	f := newFixture(t)
	f.Inject(fakehub.Match{Query: "a", FromPage: 4}, fakehub.Fault{Status: 500})

	r := f.runUntil(f.dispatchPass(), 3)
	require.Equal(t, fakehub.Names("a", 4), f.listAnchors())
	require.Equal(t, "a deep running 2 4", describePass(f.getLastPass()))
	r.resume()

	require.Equal(t, fakehub.Names("a", 6), f.listAnchors())
	require.Equal(t, "a deep completed_with_retries 3 6", describePass(f.getLastPass()))
}

func TestPass_FailedAdmissionKeepsCursor(t *testing.T) {
	f := newFixture(t, "queries: [a, b]")
	restore := f.rejectWrites("INSERT", "target_queue", "NEW.target LIKE '%0004'")

	require.Error(t, f.runJob(f.dispatchPass()))

	require.Equal(t, "a deep failed 1 2", describePass(f.getLastPass()))
	require.Equal(t, fakehub.Names("a", 2), f.listAnchors())
	state := f.getState()
	require.Equal(t, "a", state.Cursor)
	require.Equal(t, "internal", state.Failure.Category)
	require.True(t, state.NextPassAt.Equal(*state.Failure.BackoffUntil))
	require.Empty(t, f.runTick(), "it backs off")

	restore()
	require.Equal(t, "a deep completed 5 8", describePass(f.runPass()))
	require.Equal(t, "b", f.getState().Cursor)
	require.Nil(t, f.getState().Queries[0].Failure)
}

func TestPass_InvalidSearchNameFailsPass(t *testing.T) {
	f := newFixture(t, "queries: [a, b]")
	f.SetSearch("a", " Nginx ", "odd--/name__", "team/app", "team/app:tag")

	require.Equal(t, "a deep failed 1 2", describePass(f.runPass()))

	require.Equal(t, []string{"library/nginx", "odd--/name__"}, f.listAnchors())
	require.Equal(t, "a", f.getState().Cursor)
	require.Equal(t, "invalid_name", f.getState().Failure.Category)

	f.publishSettings("queries: [b]")
	require.Equal(t, "b", f.requireOneJob("query_pass").Query, "removing the query removes its backoff")
}

func TestPass_CommitsLastPageWithOutcome(t *testing.T) {
	f := newFixture(t, "queries: [a, b]")
	f.rejectWrites("UPDATE", "passes", "NEW.outcome = 'completed'")

	require.Error(t, f.runJob(f.dispatchPass()))

	require.Equal(t, fakehub.Names("a", 8), f.listAnchors())
	state := f.getState()
	require.Equal(t, "a", state.Cursor)
	require.True(t, state.Queries[0].Incomplete)
	require.Nil(t, state.Queries[0].LastDeepAt)
}

func TestPass_KnownPageWritesNoRow(t *testing.T) {
	f := newFixture(t)
	dumpTargetQueue := func() []string {
		return queryColumn[string](f, `SELECT (ctid, xmin, xmax)::text FROM weir.target_queue
			UNION ALL SELECT last_value::text FROM weir.target_queue_id_seq`)
	}
	f.runPass()
	before := dumpTargetQueue()

	f.requestPass("a", true)
	require.NoError(t, f.runJob(f.requireOneJob("query_pass")))

	require.Equal(t, "a deep completed 5 0", describePass(f.getLastPass()))
	require.Equal(t, before, dumpTargetQueue())
}

func TestPass_AdoptsAnchorsOfRetiredQuery(t *testing.T) {
	f := newFixture(t, "queries: [a, b]")
	f.SetSearch("b", "b/kept")
	f.SetSearch("a2", "a/repo-0001", "b/kept")
	f.runPass()
	f.runPass()

	f.publishSettings("queries: [a2, b]")
	require.Equal(t, "a2 deep completed 1 0", describePass(f.runPass()))

	require.Equal(t, []string{"a2", "a", "b"},
		queryColumn[string](f, "SELECT query FROM weir.target_queue WHERE target ~ '0001|0002|kept' ORDER BY target"))
}

func TestPass_UsesServerPageSize(t *testing.T) {
	f := newFixture(t, "page_size: 5")
	f.Inject(fakehub.Match{Endpoint: fakehub.Search}, fakehub.Fault{PageSize: 3})

	require.Equal(t, "a deep completed 4 10", describePass(f.runPass()))
}

func TestPass_ContinuesAfterEmptyPage(t *testing.T) {
	f := newFixture(t)
	f.Inject(fakehub.Match{Page: 2}, fakehub.Fault{Body: `{"count":0,"next":"","results":[]}`})

	require.Equal(t, "a deep completed 5 8", describePass(f.runPass()))
}

func TestPass_MalformedResponseIsGap(t *testing.T) {
	f := newFixture(t)
	for page, fault := range []fakehub.Fault{{Status: 404}, {Body: fakehub.HTML}, {Body: fakehub.EmptyObject}, {CutOff: true}} {
		f.Inject(fakehub.Match{Query: "a", Page: page + 2}, fault)
	}

	require.Equal(t, weirtype.PassCompletedWithRetries, f.runPass().Outcome)

	require.Equal(t, []string{"2-2 pending 0 not_found", "3-3 pending 0 bad_reply", "4-4 pending 0 bad_reply", "5-5 pending 0 bad_reply"}, f.describeRetries())
}
