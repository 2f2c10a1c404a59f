package discovery_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/core/discovery"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

const zeroHits = `{"count":0,"next":"","results":[]}`

func TestPass_LoginOutageRecordsOneRange(t *testing.T) {
	f := newFixture(t)
	f.SetSearch("a", fakehub.Names("a", 60)...)
	r := f.runUntil(f.dispatchPass(), 2)
	f.Inject(fakehub.Match{Endpoint: fakehub.Login}, fakehub.Fault{Status: 503})
	f.Inject(fakehub.Match{Endpoint: fakehub.Search, FromPage: 3}, fakehub.Fault{Status: 401})
	r.resume()

	require.Equal(t, []string{"3-30 pending 0 server_error"}, f.describeRetries())
	require.EqualValues(t, 503, *f.listRetries()[0].HTTPStatus)
	require.Less(t, f.getLastPass().Requests, int32(10))
}

func TestPass_UnreachableProviderRecordsRemainingPagesAsRange(t *testing.T) {
	f := newFixture(t)
	f.SetSearch("a", fakehub.Names("a", 60)...)
	f.Inject(fakehub.Match{Endpoint: fakehub.Search, FromPage: 3}, fakehub.Fault{Drop: true})

	f.runPass()

	require.Equal(t, []string{"3-3 pending 0 network", "4-4 pending 0 network", "5-5 pending 0 network", "6-30 pending 0 network"}, f.describeRetries())
}

func TestRetry_SurvivesOneSmallerTotal(t *testing.T) {
	f := newFixture(t)
	f.failPage(4, 403)
	f.failPage(5, 403)
	f.runPass()
	f.clearFaults()

	f.Inject(fakehub.Match{Endpoint: fakehub.Search}, fakehub.Fault{Body: zeroHits})
	f.runPass()
	f.runAllRetries()
	require.Equal(t, []string{"4-4 pending 1 not_found", "5-5 pending 1 not_found"}, f.describeRetries())

	f.clearFaults()
	f.runAllRetries()
	require.Equal(t, fakehub.Names("a", 10), f.listAnchors())
	require.Empty(t, f.describeRetries())
}

func TestRetry_EndsWhenSecondAttemptConfirmsSmallerTotal(t *testing.T) {
	f := newFixtureWithGap(t)
	f.clearFaults()
	f.Inject(fakehub.Match{Endpoint: fakehub.Search}, fakehub.Fault{Body: zeroHits})

	f.runAllRetries()
	f.runAllRetries()

	require.Empty(t, f.describeRetries())
}

func TestRetry_InvalidNameBlocksOnlyItsPage(t *testing.T) {
	t.Parallel()
	for _, page := range []int{1, 2} {
		t.Run(fmt.Sprint("page ", page), func(t *testing.T) {
			f := newFixture(t)
			f.failPage(1, 403)
			f.runPass()
			f.clearFaults()
			names := fakehub.Names("a", 10)
			names[2*page-1] = "not:valid"
			f.SetSearch("a", names...)

			f.runRetry("range_retry")
			require.Len(t, f.listAnchors(), 8)
			f.runRetry("page_retry")

			f.requirePagesRequested(page)
			require.Equal(t, []string{fmt.Sprintf("%d-%[1]d pending 1 invalid_name", page)}, f.describeRetries())
			require.Equal(t, "invalid_name", f.getState().Queries[0].Failure.Category, "the pass's 403 is no longer the cause")
		})
	}
}

func TestRetry_PageWithChangingFailuresDoesNotBlockItsRange(t *testing.T) {
	f := newFixture(t)
	f.recordRangeGap()
	for _, fault := range []fakehub.Fault{{Status: 403}, {Body: fakehub.HTML}} {
		f.clearFaults()
		f.Inject(fakehub.Match{Page: 3}, fault)
		f.runRetry("range_retry")
	}

	require.Equal(t, []string{"3-3 pending 0 bad_reply"}, f.describeRetries())
}

func (f *fixture) omitRowFromPageOne() {
	f.Inject(fakehub.Match{Endpoint: fakehub.Search, Page: 1}, fakehub.Fault{Body: `{"count":10,"next":"x","results":[{"repo_name":"a/repo-0001"}]}`})
}

func TestPass_ShortFirstPageAddsNoPagePastTheEnd(t *testing.T) {
	f := newFixture(t)
	f.omitRowFromPageOne()

	require.Equal(t, "a deep completed 5 9", describePass(f.runPass()))
	f.requirePagesRequested(1, 2, 3, 4, 5)
}

func TestRetry_RangeFromShortFirstPageEnds(t *testing.T) {
	f := newFixture(t)
	f.omitRowFromPageOne()
	f.failPage(2, 429)
	f.runPass()
	require.Equal(t, []string{"2-2 pending 0 rate_limited", "3-10 pending 0 rate_limited"}, f.describeRetries())
	f.clearFaults()
	f.omitRowFromPageOne()

	f.runAllRetries()
	f.runAllRetries()

	require.Empty(t, f.describeRetries())
	require.Len(t, f.listAnchors(), 9)
}

func TestRetry_CooldownKeepsEarlierCause(t *testing.T) {
	f := newFixtureWithGap(t)
	f.startCooldown()

	f.runRetry("page_retry")

	require.Equal(t, []string{"3-3 pending 0 forbidden"}, f.describeRetries())
	require.EqualValues(t, 403, *f.listRetries()[0].HTTPStatus)
}

func TestListing_InvalidNameIsRecordedUntilNoLongerListed(t *testing.T) {
	f := newFixture(t, namespace)
	f.Inject(fakehub.Match{Query: "a", Page: 2}, fakehub.Fault{
		Body: `{"count":10,"next":"x","results":[{"name":"ok"},{"name":"no:t\u0000"},{"name":"@` + strings.Repeat("x", 9000) + `"}]}`,
	})
	const names = "SELECT left(name, 12) FROM weir.invalid_names ORDER BY name COLLATE \"C\""

	for range 2 {
		require.Equal(t, "completed", f.runPass().Outcome)
		require.Equal(t, []string{"a/@xxxxxxxxx", `a/no:t\x00`}, queryColumn[string](f, names))
	}
	require.Len(t, f.listAnchors(), 9)

	f.clearFaults()
	f.runPass()
	require.Empty(t, queryColumn[string](f, names))
}

func TestListing_ResumesAfterEachFailure(t *testing.T) {
	f := newFixture(t, namespace)
	for _, page := range []int{2, 4} {
		f.Inject(fakehub.Match{Query: "a", Page: page}, fakehub.Fault{Status: 403, Times: 1})
	}
	f.runPass()

	f.runRetry("range_retry")
	f.requirePagesRequested(2, 3, 4)
	f.restartCrawler()
	f.runRetry("range_retry")
	f.requirePagesRequested(4, 5)

	require.Equal(t, fakehub.Names("a", 10), f.listAnchors())
	require.Empty(t, f.describeRetries())
}

func TestListing_RestartsWhenSavedPositionIsRejected(t *testing.T) {
	f := newFixture(t, namespace)
	f.failPage(3, 403)
	f.runPass()
	f.clearFaults()
	f.Inject(fakehub.Match{Query: "a", Page: 3}, fakehub.Fault{Status: 400, Times: 1})

	f.runRetry("range_retry")

	f.requirePagesRequested(3, 1, 2, 3, 4, 5)
	require.Empty(t, f.describeRetries())
}

func TestSettingsWatcher_EndsBackoffOnlyAfterChange(t *testing.T) {
	f := newFixtureWithGap(t)
	observe := func(watcher *discovery.SettingsWatcher, accounts string) []job {
		require.NoError(t, watcher.Observe(t.Context(), f.pool, f.cfg.Sources["hub"], accounts))
		jobs := f.runTick()
		for _, j := range jobs {
			require.NoError(t, f.runJob(j))
		}
		return jobs
	}
	var first, second, restarted discovery.SettingsWatcher

	require.Empty(t, observe(&first, "old"))
	require.Empty(t, observe(&restarted, "old"))
	require.Len(t, observe(&second, "new"), 1, "a node started with another credential")
	require.Empty(t, observe(&first, "old"), "nodes that differ do not repeat it")
	require.Len(t, observe(&first, "new"), 1, "a token file changed")
	f.publishSettings("requests_per_minute: 99999")
	require.Len(t, observe(&first, "new"), 1, "the config changed")
}

func TestListRetries_ReportsWhatBlocksNextAttempt(t *testing.T) {
	f := newFixtureWithGap(t)
	requireBlocked := func(expected string) {
		t.Helper()
		require.Equal(t, &expected, f.listRetries()[0].BlockedBy)
		require.Nil(t, f.listRetries()[0].NextAttemptAt)
	}
	requireBlocked("no_node")
	f.execSQL("INSERT INTO weir.nodes (id, version) VALUES ('n', '')")
	require.Equal(t, f.listRetries()[0].DueAt, *f.listRetries()[0].NextAttemptAt)
	f.execSQL("INSERT INTO weir.missing_credentials VALUES ('n', 'hub', '')")
	requireBlocked("no_credentials")
	f.execSQL("UPDATE weir.sources SET paused = true")
	requireBlocked("source_paused")
	for setting, expected := range map[string]string{"enabled: false": "source_disabled", "page_size: 3": "policy_changed", "queries: [b]": "query_removed"} {
		f.publishSettings(setting)
		requireBlocked(expected)
	}
}
