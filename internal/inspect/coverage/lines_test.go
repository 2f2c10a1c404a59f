package coverage_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/coverage"
)

func TestListLines_RejectsInvalidFilterBeforeAnyLine(t *testing.T) {
	f := newImageFixture(t)
	for _, filter := range []weirtype.CoverageFilter{
		{Source: "nope"}, {Scanner: "nope"}, {References: []string{""}}, {References: []string{"a/[z-a]"}}, {MaxAge: -1}, {After: "\x00"},
		{Query: "nope"}, {Query: "a\x00"}, {Source: "ci", Query: "team/*"},
		{Allow: []weirtype.GapReason{"nope"}}, {Allow: []weirtype.GapReason{weirtype.GapEmpty}},
	} {
		var errs []error
		for _, err := range f.Client.Coverage(t.Context(), filter) {
			errs = append(errs, err)
		}
		require.Len(t, errs, 1, filter)
		require.ErrorAs(t, errs[0], new(*weirtype.InvalidError), filter)
	}
}

func TestListLines_EmptyReportIsGap(t *testing.T) {
	newImageFixture(t).requireFilteredLines(weirtype.CoverageFilter{Source: "ci"}, "empty")
	require.False(t, weirtype.CoverageSummary{}.IsComplete())
}

func TestListLines_LongReportIsCompleteAndLinear(t *testing.T) {
	f := newFixture(t)
	f.Exec(`ANALYZE`) // Statistics of empty tables produce the worst plans.
	const tags, external = 3000, 6000
	f.SeedRepositories(3, tags/3)
	targets := make([]string, external)
	for i := range targets {
		targets[i] = fmt.Sprint("build ", i)
	}
	f.Enqueue("ci", "", targets...)

	var lines []weirtype.CoverageLine
	read := f.CountRowsRead(func() { lines = f.listLines(weirtype.CoverageFilter{}) })
	seen := map[string]bool{}
	for _, line := range lines {
		seen[line.Name()+line.ImagePlatform] = true
	}
	require.Len(t, lines, 1+2*tags+external)
	require.Len(t, seen, len(lines))
	require.Greater(t, read, int64(len(lines)))
	require.Less(t, read, int64(9*len(lines)))
}

func TestListLines_TagMovedBetweenPagesIsReportedOnce(t *testing.T) {
	f := newFixture(t)
	f.SeedRepositories(1, 2600)
	// One more line puts the end of the first page inside a tag.
	f.Exec(`INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform, skip)
		SELECT source, repository, 'a', '', '', '', 'tag_filter' FROM weir.tags LIMIT 1`)
	platforms := map[string]int{}
	for line, err := range coverage.ListLines(t.Context(), f.Pool, weirtype.CoverageFilter{}, weirtype.Scope{}) {
		require.NoError(t, err)
		if line.Tag == "a" {
			f.Exec(`UPDATE weir.tags SET image_platform = 'darwin/' || image_platform`)
		} else if line.Tag != "" {
			platforms[line.Tag]++
		}
	}
	require.Len(t, platforms, 2600)
	for tag, n := range platforms {
		require.Equal(t, 2, n, tag)
	}
}
