package coverage_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/internal/testutil/configtest"
)

// getTime returns the database's time.
func (f fixture) getTime() (now time.Time) {
	f.Helper()
	require.NoError(f, f.Pool.QueryRow(f.Context(), `SELECT clock_timestamp()`).Scan(&now))
	return now
}

func TestAsOf_RepeatsTheReportOfThatTime(t *testing.T) {
	f := newFixture(t)
	expectedLines := map[time.Time][]string{}
	recordLines := func(expected ...string) {
		t.Helper()
		f.requireLines(expected...)
		expectedLines[f.getTime()] = expected
	}
	const waiting = "team/app:1 linux/amd64 syft waiting"
	recordLines("team/* not_listed")
	f.Discover()
	recordLines("team/* no_match")
	first := app + "@" + f.Registry.PushImage(app, "1", "one", amd64).Digest.String()
	f.Discover(app)
	recordLines("team/app not_resolved")
	f.Resolve()
	recordLines(waiting)
	f.Scan(weirtype.Done, report)
	recordLines(scanned)

	f.Registry.StubResponse("/tags/list", http.StatusInternalServerError, "")
	f.Resolve()
	recordLines(scanned, "team/app listing_failed")
	f.Registry.ClearStubs()
	f.Enqueue(source, "", f.Name(first))
	f.Registry.PushImage(app, "1", "two", amd64)
	f.Resolve()
	recordLines(waiting, first+" linux/amd64 syft ok")
	_, err := f.Client.Unpin(t.Context(), weirtype.UnpinRequest{Targets: []string{f.Name(first)}})
	require.NoError(t, err)
	f.Scan(weirtype.Failed, "")
	recordLines("team/app:1 linux/amd64 syft failed")
	f.Rescan()
	f.Scan(weirtype.Done, report)
	recordLines(scanned)

	f.Registry.PushImage(app, "2", "three", amd64)
	f.Resolve()
	f.Configure("syft", "other/*")
	f.Discover()
	hash := f.Apply("", "retired")
	recordLines(scanned, "team/app:2 linux/amd64 syft cold", "other/* no_match")
	f.Apply(hash, "restored")
	f.Configure("syft, trivy", "team/*")
	f.Discover()
	f.Registry.DeleteTag(app, "2")
	f.Resolve()
	f.Enqueue("ci", "", "build 7")
	f.Pause()

	for asOf, expected := range expectedLines {
		f.requireFilteredLines(weirtype.CoverageFilter{AsOf: asOf}, expected...)
	}
}

func TestAsOf_UsesTheScanAndAgeLimitOfThatTime(t *testing.T) {
	f := newImageFixture(t, weekly)
	f.Scan(weirtype.Done, report)
	f.Exec(`UPDATE weir.results SET finished_at = finished_at - '8 days'::interval`)
	filter := weirtype.CoverageFilter{AsOf: f.getTime()}
	f.Configure("syft", "team/*")
	f.Rescan()
	f.Scan(weirtype.Done, `{"output":"/reports/2"}`)

	f.requireFilteredLines(filter, "team/app:1 linux/amd64 syft stale")
	filter.MaxAge = 9 * 24 * time.Hour
	f.requireFilteredLines(filter, scanned)
	require.Equal(t, "/reports/1", *f.listLines(filter)[0].Output)
}

func TestAsOf_ShowsListingsThatWereOverdue(t *testing.T) {
	f := newImageFixture(t, "resolver: {refresh_interval: 1h}")
	f.Scan(weirtype.Done, report)
	f.Resolve()
	var historyCount int
	require.NoError(t, f.Pool.QueryRow(t.Context(), `SELECT count(*) FROM weir.listing_history`).Scan(&historyCount))
	require.Zero(t, historyCount, "a timely listing must add no history")

	f.Exec(`UPDATE weir.listings SET listed_at = now() - '3 hours'::interval, completed_at = now() - '3 hours'::interval;
		UPDATE weir.query_states SET listed_at = now() - '30 days'::interval`)
	asOf := f.getTime()
	f.Resolve()
	f.Exec(`UPDATE weir.query_states SET listed_at = now()`)
	f.requireLines(scanned)
	f.requireFilteredLines(weirtype.CoverageFilter{AsOf: asOf}, scanned, "team/app listing_overdue", "team/* listing_overdue")
}

func TestAsOf_RejectsTimesWithoutHistory(t *testing.T) {
	f := newImageFixture(t)
	for message, asOf := range map[string]time.Time{"in the future": f.getTime().Add(time.Hour), "before the first config": f.getTime().AddDate(-1, 0, 0)} {
		_, err := coverage.Summarize(t.Context(), f.Pool, weirtype.CoverageFilter{AsOf: asOf}, weirtype.Scope{})
		require.ErrorContains(t, err, message)
		require.ErrorAs(t, err, new(*weirtype.InvalidError))
	}
}

func TestAsOf_RejectsPrunedHistory(t *testing.T) {
	f := newImageFixture(t)
	filter := weirtype.CoverageFilter{AsOf: f.getTime()}
	f.Exec(`INSERT INTO weir.prune_horizon (horizon) VALUES (now())`)
	_, err := coverage.Summarize(t.Context(), f.Pool, filter, weirtype.Scope{})
	require.ErrorContains(t, err, "has been pruned")
	f.requireFilteredLines(weirtype.CoverageFilter{AsOf: f.getTime()}, "team/app:1 linux/amd64 syft waiting")
}

func TestAsOf_FollowsARenamedSource(t *testing.T) {
	f := newFixture(t)
	asOf := f.getTime()
	configtest.Publish(t, f.Pool, "scanners: [syft]\nsources:\n"+f.Registry.Source("renamed", "renamed_from: "+source, `queries: ["other/*"]`))
	f.requireFilteredLines(weirtype.CoverageFilter{AsOf: asOf, Source: "renamed"}, "team/* not_listed")
}
