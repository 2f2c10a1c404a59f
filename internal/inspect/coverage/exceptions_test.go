package coverage_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
)

func TestExceptions_AllowOnlyTheNamedGapsUntilTheyExpire(t *testing.T) {
	f := newFixture(t)
	today := f.getTime().UTC()
	tomorrow, yesterday := today.AddDate(0, 0, 1).Format("2006-01-02"), today.AddDate(0, 0, -1).Format("2006-01-02")
	f.Configure("syft", `team/*", "vendor/*", "vendor/**`, `exceptions: [`+
		`{repository: "team/a*", gaps: [waiting, cold], reason: contract ended, expires: `+tomorrow+`},`+
		`{repository: team/expired, gaps: [waiting], reason: late, expires: `+yesterday+`},`+
		`{repository: team/other, gaps: [failed], reason: another gap, expires: `+tomorrow+`},`+
		`{repository: "vendor/*", gaps: [no_match], reason: not yet pushed, expires: `+tomorrow+`}]`)
	repositories := []string{app, "team/app/nested", "team/expired", "team/other"}
	for _, repository := range repositories {
		f.Registry.PushImage(repository, "1", repository, amd64)
	}
	f.Discover(repositories...)
	f.Resolve()

	reasons := map[string]string{}
	for _, line := range f.listLines(weirtype.CoverageFilter{}) {
		require.Equal(t, line.ExceptionReason != "", line.Allowed)
		if line.Allowed {
			reasons[line.Name()] = line.ExceptionReason + " " + line.ExceptionExpires
		} else if line.Repository == f.Name("team/expired") {
			require.Contains(t, line.Detail, "expired on "+yesterday)
		}
	}
	require.Equal(t, map[string]string{f.Name("team/app:1"): "contract ended " + tomorrow, "vendor/*": "not yet pushed " + tomorrow}, reasons)

	summary := f.summarize(weirtype.CoverageFilter{})
	require.Equal(t, weirtype.CoverageCounts{Allowed: 2, Gaps: 4}, summary.CoverageCounts)
	last := summary.Reasons[len(summary.Reasons)-1]
	require.True(t, last.HasException && last.Allowed)
	require.Equal(t, "contract ended", last.Examples[0].ExceptionReason)
	require.True(t, f.summarize(weirtype.CoverageFilter{References: []string{app}}).IsComplete())
}
