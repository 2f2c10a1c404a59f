package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/testutil/coveragetest"
	"github.com/weirq/weir/internal/testutil/servertest"
)

func TestScope_FiltersCoverageExplainAndSearch(t *testing.T) {
	t.Parallel()
	f := coveragetest.New(t)
	f.Configure("syft, trivy", coveragetest.Query)
	digest := f.Registry.PushImage("team/app", "1", "one", "linux/amd64").Digest.String()
	f.Discover("team/app")
	f.Resolve()
	f.Enqueue(coveragetest.Source, "", f.Name("team/app@"+digest))
	f.Enqueue("ci", "", "team build")
	f.Scan(weirtype.Done, "{}")

	scope := weirtype.Scope{Sources: []string{"ci"}, Scanners: []string{"syft"}}
	ctx, local, remote := openBackends(t, servertest.Start(t, f.Pool), weirtype.TokenRequest{Role: weirtype.RoleViewer, Scope: scope})
	for _, backend := range []service.Backend{local, remote} {
		summary, err := backend.GetCoverageSummary(ctx, weirtype.CoverageFilter{})
		require.NoError(t, err)
		require.Equal(t, weirtype.CoverageCounts{Covered: 1, NoReport: 1}, summary.CoverageCounts)
		for _, filter := range []weirtype.CoverageFilter{{Source: coveragetest.Source}, {Scanner: "trivy"}} {
			_, err = backend.GetCoverageSummary(ctx, filter)
			require.ErrorIs(t, err, weirtype.ErrForbidden)
		}

		explanation, err := backend.Explain(ctx, "team build")
		require.NoError(t, err)
		require.Len(t, explanation.Rows, 1)
		require.Contains(t, explanation.Rows[0].History[0].DeliveredBy, "database:")

		for _, text := range []string{f.Name("team/app"), f.Name("team/app:1"), "app", "app:1", digest, digest[:20], "1"} {
			explanation, err = backend.Explain(ctx, text)
			require.NoError(t, err)
			require.False(t, explanation.Found, text)
			require.Empty(t, explanation.Similar, text)
			page, err := backend.SearchTargets(ctx, weirtype.SearchRequest{Text: text})
			require.NoError(t, err)
			require.Empty(t, page.Hits, text)
		}
		page, err := backend.SearchTargets(ctx, weirtype.SearchRequest{})
		require.NoError(t, err)
		require.Len(t, page.Hits, 1)
		require.Len(t, page.Hits[0].Rows, 1)
	}
}
