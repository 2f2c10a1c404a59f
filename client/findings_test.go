package client_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/findingtest"
)

func TestFindings_AreSearchableOnBothBackends(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx := t.Context()
		targets := in.enqueueTargets("current", 4)
		reports := map[string]string{
			targets[0]: findingtest.BuildGrypeReport("GHSA-x high a@1 2 CVE-1", "CVE-2 low b@1"),
			targets[1]: findingtest.BuildGrypeReport("CVE-2 low b@1"),
			targets[2]: findingtest.BuildSyftReport("a@1", "a@2"),
		}
		findingtest.CompleteClaims(t, in.Client, in.claimRows(4), func(target string) string { return reports[target] })
		findingtest.IndexReports(t, in.pool)

		page, err := in.GetFindingPage(ctx, client.FindingFilter{ID: "CVE-1", Severity: "High", Fixable: true, Source: "ci"}, client.IndexPageRequest{})
		require.NoError(t, err)
		require.Equal(t, []client.Finding{{
			Repository: targets[0], Tags: []string{}, Source: "ci", Target: targets[0], Scanner: "default", ID: "GHSA-x", Aliases: []string{"CVE-1"},
			Severity: "high", Package: "a", Version: "1", Type: "npm", PURL: "pkg:npm/a@1", FixedVersion: "2", FirstSeenAt: page.Items[0].FirstSeenAt,
		}}, page.Items)
		require.EqualValues(t, 2, page.Gaps.UnindexedImages)

		page, err = in.GetFindingPage(ctx, client.FindingFilter{}, client.IndexPageRequest{Limit: 1})
		require.NoError(t, err)
		page, err = in.GetFindingPage(ctx, client.FindingFilter{}, client.IndexPageRequest{After: page.Next})
		require.NoError(t, err)
		require.Len(t, page.Items, 1)
		require.Equal(t, targets[1], page.Items[0].Target)

		var purls []string
		for p, err := range in.Packages(ctx, client.PackageFilter{Name: "A", Version: "2*"}) {
			require.NoError(t, err)
			purls = append(purls, p.PURL)
		}
		require.Equal(t, []string{"pkg:npm/a@2"}, purls)

		advisories, err := in.GetAdvisoryPage(ctx, client.FindingFilter{ID: "CVE-2"}, client.IndexPageRequest{})
		require.NoError(t, err)
		require.EqualValues(t, 2, advisories.Items[0].ImageCount)

		images, err := in.GetImageSummaries(ctx, client.ImageFilter{Reference: targets[0]})
		require.NoError(t, err)
		require.Equal(t, map[weirtype.Severity]int{"high": 1, "low": 1}, images[0].Reports[0].SeverityCounts)
		require.Equal(t, map[weirtype.Severity]int{"high": 1}, images[0].Reports[0].FixableCounts)

		diffs, err := in.DiffImages(ctx, client.DiffRequest{From: targets[0], To: targets[1]})
		require.NoError(t, err)
		require.Len(t, diffs[0].Changes, 1)

		_, err = in.GetFindingPage(ctx, client.FindingFilter{Severity: "severe"}, client.IndexPageRequest{})
		requireInvalid(t, err, "unknown severity")
		_, err = in.GetFindingPage(ctx, client.FindingFilter{Scanner: "gripe"}, client.IndexPageRequest{})
		require.ErrorIs(t, err, weirtype.ErrUnknownScanner)
		_, err = in.GetFindingPage(ctx, client.FindingFilter{}, client.IndexPageRequest{After: 999})
		requireInvalid(t, err, "not the cursor")
	})
}
