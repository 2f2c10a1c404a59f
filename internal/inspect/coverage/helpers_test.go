package coverage_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/internal/testutil/coveragetest"
)

const (
	source = coveragetest.Source
	app    = "team/app"
	amd64  = "linux/amd64"
	arm64  = "linux/arm64"
	report = `{"output":"/reports/1","output_sha256":"abc"}`
	weekly = "scan: {rescan_interval: 7d}"
)

type fixture struct {
	*testing.T
	*coveragetest.Fixture
}

func newFixture(t *testing.T, settings ...string) fixture {
	t.Parallel()
	return fixture{t, coveragetest.New(t, settings...)}
}

// newImageFixture returns a fixture in which team/app:1 is resolved and waits for its scan.
func newImageFixture(t *testing.T, settings ...string) fixture {
	f := newFixture(t, settings...)
	f.Registry.PushImage(app, "1", "one", amd64)
	f.Discover(app)
	f.Resolve()
	return f
}

func (f fixture) listLines(filter weirtype.CoverageFilter) (lines []weirtype.CoverageLine) {
	f.Helper()
	for line, err := range coverage.ListLines(f.Context(), f.Pool, filter, weirtype.Scope{}) {
		require.NoError(f, err)
		lines = append(lines, line)
	}
	return lines
}

func (f fixture) getOnlyLine() weirtype.CoverageLine {
	f.Helper()
	lines := f.listLines(weirtype.CoverageFilter{})
	require.Len(f, lines, 1)
	return lines[0]
}

// requireLines compares the whole report, each line as its name, platform, scanner and gap,
// and checks that the summary agrees.
func (f fixture) requireLines(expected ...string) {
	f.Helper()
	f.requireFilteredLines(weirtype.CoverageFilter{}, expected...)
}

func (f fixture) requireFilteredLines(filter weirtype.CoverageFilter, expected ...string) {
	f.Helper()
	var (
		actual []string
		counts weirtype.CoverageCounts
	)
	for _, l := range f.listLines(filter) {
		counts.AddLine(l)
		words := []string{strings.TrimPrefix(l.Name(), f.Name("")), l.ImagePlatform, l.Scanner, string(*cmp.Or(l.Gap, new(weirtype.GapReason("ok"))))}
		actual = append(actual, strings.Join(slices.DeleteFunc(words, func(s string) bool { return s == "" }), " "))
	}
	require.ElementsMatch(f, expected, actual)
	summary := f.summarize(filter)
	require.Equal(f, counts, summary.CoverageCounts)
	for _, gaps := range summary.Reasons {
		require.NotEmpty(f, gaps.Meaning, gaps.Reason)
		require.Equal(f, gaps.Allowed || !filter.AsOf.IsZero(), gaps.Remedy == "", gaps.Reason)
	}
}

func (f fixture) summarize(filter weirtype.CoverageFilter) weirtype.CoverageSummary {
	f.Helper()
	summary, err := coverage.Summarize(f.Context(), f.Pool, filter, weirtype.Scope{})
	require.NoError(f, err)
	return summary
}
