package explain_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/coveragetest"
)

func TestExplain_NamesAnExcludedRepository(t *testing.T) {
	f := newFixture(t, "scan: {rescan_interval: 7d}")
	f.Scan(weirtype.Done, "")
	f.Configure("syft", coveragetest.Query, "exclude_repositories: [team/app, team/unseen]")
	rows := f.explain(f.Name(app + ":1")).Rows
	require.Len(t, rows, 2)
	for _, row := range rows {
		require.Contains(t, row.Next, "exclude_repositories")
	}
	require.Contains(t, f.explain(f.Name("team/unseen:1")).Notes[0], "exclude_repositories")
}
