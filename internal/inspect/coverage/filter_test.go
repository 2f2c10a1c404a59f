package coverage_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/coveragetest"
)

func TestListLines_FiltersByReference(t *testing.T) {
	f := newImageFixture(t)
	arm := f.Registry.PushImage(app, "", "two", arm64)
	index := f.Registry.PushIndex(app, "1.1", arm)
	f.Registry.PushImage("team/app-dev", "1", "dev", amd64)
	f.Discover("team/app-dev")
	f.Resolve()
	f.Discover("team/app/nested")
	f.Enqueue("ci", "", "build [1]", "build 2")

	const (
		one      = "team/app:1 linux/amd64 syft waiting"
		indexed  = "team/app:1.1 linux/arm64 syft waiting"
		dev      = "team/app-dev:1 linux/amd64 syft waiting"
		unlisted = "team/app/nested not_resolved"
	)
	for reference, expected := range map[string][]string{
		f.Name(app):                             {one, indexed},
		app:                                     {one, indexed},
		"docker://" + f.Name(app+":1"):          {one},
		f.Name(app + ":1.*"):                    {indexed},
		f.Name(app + "@" + arm.Digest.String()): {indexed},
		f.Name(app + "@" + index.Digest.String()): {indexed},
		f.Name("team/*"):            {one, indexed, dev},
		f.Name("*/app-[a-e]??"):     {dev},
		"team/**":                   {one, indexed, dev, unlisted},
		f.Name("team/app/nested:7"): {unlisted},
		"build [1]":                 {"build [1] syft waiting"},
		"build *":                   {"build [1] syft waiting", "build 2 syft waiting"},
		f.Name(app + ":9"):          {"team/app:9 empty"},
	} {
		t.Log(reference)
		f.requireFilteredLines(weirtype.CoverageFilter{References: []string{reference}}, expected...)
	}
	f.requireFilteredLines(weirtype.CoverageFilter{References: []string{app, app + ":1", "taem/*"}}, one, indexed, "taem/* empty")

	f.Exec(`UPDATE weir.query_states SET category = 'forbidden', http_status = 403`)
	f.requireFilteredLines(weirtype.CoverageFilter{References: []string{"team/app-*"}}, dev, "team/* listing_failed")
	f.requireFilteredLines(weirtype.CoverageFilter{References: []string{"team/app-dev"}}, dev)
}

func TestListLines_MaxAgeReplacesRescanInterval(t *testing.T) {
	f := newImageFixture(t, weekly)
	f.Scan(weirtype.Done, report)
	coveragetest.AgeScans(t, f.Pool, 48*time.Hour)
	f.requireLines(scanned)
	daily := weirtype.CoverageFilter{MaxAge: 24 * time.Hour, Scanner: "syft"}
	f.requireFilteredLines(daily, "team/app:1 linux/amd64 syft stale")
	require.Contains(t, f.summarize(daily).Reasons[0].Remedy, "`weir rescan --older-than 24h0m0s --scanner syft`")

	coveragetest.AgeScans(t, f.Pool, week)
	f.requireFilteredLines(weirtype.CoverageFilter{MaxAge: 2 * week}, scanned)
}

func TestListLines_FiltersByGapAndResumesAfterCursor(t *testing.T) {
	f := newImageFixture(t)
	f.Scan(weirtype.Done, report)
	f.Registry.PushImage(app, "2", "two", amd64)
	f.Resolve()
	f.Discover("team/app-dev", "team/zoo")
	f.Enqueue("ci", "", "a@1", "a@2", "a")
	f.Exec(`DELETE FROM weir.query_states`)
	f.requireFilteredLines(weirtype.CoverageFilter{Gaps: []weirtype.GapReason{weirtype.GapNotResolved}}, "team/app-dev not_resolved", "team/zoo not_resolved")

	lines := f.listLines(weirtype.CoverageFilter{})
	require.Len(t, lines, 8)
	for i, line := range lines {
		require.Equal(t, lines[i+1:], append([]weirtype.CoverageLine{}, f.listLines(weirtype.CoverageFilter{After: line.Cursor()})...))
	}
}

func TestSummarize_CostIsProportionalToFilteredLines(t *testing.T) {
	f := newImageFixture(t)
	f.Exec(`ANALYZE`) // Statistics of empty tables produce the worst plans.
	f.SeedRepositories(20, 250)
	f.Enqueue("ci", "release", "build 1")
	for range 2 {
		for _, filter := range []weirtype.CoverageFilter{{References: []string{f.Name(app)}}, {Query: "release"}} {
			require.Less(t, f.CountRowsRead(func() { require.EqualValues(t, 1, f.summarize(filter).Total()) }), int64(100), filter)
		}
		f.Exec(`ANALYZE`)
	}
}

func TestSummarize_RemediesQuoteTheirArguments(t *testing.T) {
	f := newFixture(t)
	for i := range 7 {
		f.Enqueue("ci", "", fmt.Sprintf("-it's $(%d)", i))
	}
	f.Scan(weirtype.Failed, "")
	gaps := f.summarize(weirtype.CoverageFilter{Source: "ci"}).Reasons[0]
	require.EqualValues(t, 7, gaps.Count)
	require.Len(t, gaps.Examples, 5)
	require.Contains(t, gaps.Remedy, "`weir explain -- '-it'\\''s $(0)'`")
	require.Contains(t, gaps.Remedy, "`weir rescan --status failed --source ci`")
}
