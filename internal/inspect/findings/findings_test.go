package findings_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/findings"
	"github.com/weirq/weir/internal/testutil/coveragetest"
	"github.com/weirq/weir/internal/testutil/findingtest"
	"github.com/weirq/weir/internal/testutil/servertest"
)

type fixture struct {
	*coveragetest.Fixture
	t *testing.T
	// reports maps a scanner and a target to its next report.
	reports map[[2]string]string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Fixture: coveragetest.New(t), t: t, reports: map[[2]string]string{}}
	f.Configure("syft, grype", coveragetest.Query)
	return f
}

// pushImage returns the target of a new image with these reports.
func (f *fixture) pushImage(repository, tag, syftReport, grypeReport string) string {
	target := f.Name(repository) + "@" + f.Registry.PushImage(repository, tag, fmt.Sprint(len(f.reports)), "linux/amd64").Digest.String()
	f.reports[[2]string{"syft", target}], f.reports[[2]string{"grype", target}] = syftReport, grypeReport
	f.Discover(repository)
	return target
}

func (f *fixture) scanWithoutIndexing() {
	f.Resolve()
	for _, scanner := range []string{"syft", "grype"} {
		findingtest.CompleteClaims(f.t, f.Client, f.Claim(scanner), func(target string) string { return f.reports[[2]string{scanner, target}] })
	}
}

func (f *fixture) scanAndIndex() {
	f.scanWithoutIndexing()
	findingtest.IndexReports(f.t, f.Pool)
}

func (f *fixture) formatImage(image weirtype.Image) string {
	return strings.TrimPrefix(image.Repository, f.Name("")) + ":" + strings.Join(image.Tags, ",")
}

func (f *fixture) listPackages(filter weirtype.PackageFilter) (lines []string) {
	for p, err := range f.Client.Packages(f.t.Context(), filter) {
		require.NoError(f.t, err)
		lines = append(lines, f.formatImage(p.Image)+" "+p.Name+"@"+p.Version)
	}
	return lines
}

func (f *fixture) getFindingPage(filter weirtype.FindingFilter) weirtype.IndexPage[weirtype.Finding] {
	page, err := f.Client.GetFindingPage(f.t.Context(), filter, weirtype.IndexPageRequest{})
	require.NoError(f.t, err)
	return page
}

// listFindings also checks that the advisories under the same filter count the same images.
func (f *fixture) listFindings(filter weirtype.FindingFilter) (lines []string) {
	expectedCounts, actualCounts, isCounted := map[string]int64{}, map[string]int64{}, map[[2]string]bool{}
	for _, item := range f.getFindingPage(filter).Items {
		lines = append(lines, f.formatImage(item.Image)+" "+item.ID)
		if key := [2]string{item.Target, item.ID}; !isCounted[key] {
			isCounted[key] = true
			expectedCounts[item.ID]++
		}
	}
	advisories, err := f.Client.GetAdvisoryPage(f.t.Context(), filter, weirtype.IndexPageRequest{})
	require.NoError(f.t, err)
	for _, advisory := range advisories.Items {
		actualCounts[advisory.ID] = advisory.ImageCount
	}
	require.Equal(f.t, expectedCounts, actualCounts)
	return lines
}

func selectReference(reference string) weirtype.FindingFilter {
	return weirtype.FindingFilter{Reference: reference}
}

func TestFindPackages_MatchesNamesGlobsAndPURLs(t *testing.T) {
	f := newFixture(t)
	f.pushImage("team/app", "1", findingtest.BuildSyftReport("OpenSSL@1:3.0.11", "@acme/widget@v2.0.0", "libstdc++6@12", "a_c@1"), "")
	f.pushImage("team/app1", "1", findingtest.BuildSyftReport("openssl@3.1.0", "openssl-libs@3.1.0", "abc@1"), "")
	f.scanAndIndex()

	const old, recent, widget = "team/app:1 OpenSSL@1:3.0.11", "team/app1:1 openssl@3.1.0", "team/app:1 @acme/widget@v2.0.0"
	for filter, expected := range map[weirtype.PackageFilter][]string{
		{Name: "openssl"}:                           {recent, old},
		{Name: "OPENSSL", Version: "3.0.*"}:         {old},
		{Name: "*", Version: "2.[0-4].?"}:           {widget},
		{Name: "openssl", Version: "3"}:             nil,
		{Name: "openssl?libs"}:                      {"team/app1:1 openssl-libs@3.1.0"},
		{Name: "*widget"}:                           {widget},
		{Name: "libstdc++6"}:                        {"team/app:1 libstdc++6@12"},
		{Name: "a_c"}:                               {"team/app:1 a_c@1"},
		{Name: "a.c"}:                               nil,
		{Name: "pkg:npm/openssl"}:                   {recent, old},
		{Name: "pkg:npm/openssl@1%3A3.0.11"}:        {old},
		{Name: "pkg:npm/@acme/widget"}:              {widget},
		{Name: "pkg:deb/openssl"}:                   nil,
		{Name: "openssl", Repository: "team/app"}:   {old},
		{Name: "openssl", Repository: "team/*1"}:    {recent},
		{Name: "openssl", Repository: f.Name("**")}: {recent, old},
		{Name: "openssl", Reference: "team/app1:1"}: {recent},
		{Name: "openssl", Scanner: "grype"}:         nil,
	} {
		require.Equal(t, expected, f.listPackages(filter), "%+v", filter)
	}
	for filter, reason := range map[weirtype.PackageFilter]string{
		{}:                                      "name is empty",
		{Name: "a\x00"}:                         "control character",
		{Name: "[z-a]"}:                         "invalid name pattern",
		{Name: strings.Repeat("a", 1025)}:       "the limit is 1024",
		{Name: "a", Repository: "taem/*"}:       "no current image",
		{Name: "a", Reference: "team/app:2"}:    "no image matches",
		{Name: "a", Reference: "team/app:\x00"}: "invalid reference",
	} {
		_, err := f.Client.GetPackagePage(t.Context(), filter, weirtype.IndexPageRequest{})
		require.ErrorAs(t, err, new(*weirtype.InvalidError))
		require.ErrorContains(t, err, reason)
	}
}

func TestFindFindings_FiltersCurrentImages(t *testing.T) {
	f := newFixture(t)
	superseded := f.pushImage("team/app", "1", "", findingtest.BuildGrypeReport("CVE-0 critical a@0"))
	f.scanAndIndex()
	f.pushImage("team/app", "1", "", findingtest.BuildGrypeReport("CVE-3 low c@1 2", "GHSA-x High a@1 2 CVE-1", "CVE-2 critical b@1"))
	f.pushImage("team/web", "1", "", findingtest.BuildGrypeReport("CVE-3 low c@1 2", "CVE-3 medium d@1"))
	f.scanAndIndex()

	require.Equal(t, []string{"team/app:1 CVE-2", "team/app:1 GHSA-x", "team/app:1 CVE-3", "team/web:1 CVE-3", "team/web:1 CVE-3"}, f.listFindings(weirtype.FindingFilter{}))
	require.Equal(t, []string{"team/app:1 CVE-2", "team/app:1 GHSA-x"}, f.listFindings(weirtype.FindingFilter{Severity: "HIGH"}))
	require.Equal(t, []string{"team/app:1 GHSA-x"}, f.listFindings(weirtype.FindingFilter{Severity: "medium", Fixable: true}))
	require.Equal(t, []string{"team/app:1 GHSA-x"}, f.listFindings(weirtype.FindingFilter{ID: "cve-1"}))
	require.Equal(t, []string{"team/web:1 CVE-3"}, f.listFindings(weirtype.FindingFilter{ID: "CVE-3", Severity: "medium"}))
	require.Empty(t, f.listFindings(weirtype.FindingFilter{ID: "CVE-0"}))
	require.Equal(t, []string{"team/app: CVE-0"}, f.listFindings(selectReference(superseded)))
	require.Len(t, f.listFindings(selectReference("team/web")), 2)

	page, err := f.Client.GetAdvisoryPage(t.Context(), weirtype.FindingFilter{}, weirtype.IndexPageRequest{Limit: 2})
	require.NoError(t, err)
	require.Equal(t, []string{"CVE-2", "GHSA-x"}, []string{page.Items[0].ID, page.Items[1].ID})
	page, err = f.Client.GetAdvisoryPage(t.Context(), weirtype.FindingFilter{}, weirtype.IndexPageRequest{Limit: 2, After: page.Next})
	require.NoError(t, err)
	require.Equal(t, weirtype.IndexPage[weirtype.Advisory]{Items: []weirtype.Advisory{
		{ID: "CVE-3", Aliases: []string{}, Severity: "medium", ImageCount: 2, Packages: []string{"c", "d"}, FixedVersions: []string{"2"}},
	}}, page)

	f.Enqueue(coveragetest.Source, "", superseded)
	require.Equal(t, []string{"team/app: CVE-0"}, f.listFindings(weirtype.FindingFilter{ID: "CVE-0"}), "a pinned digest is current")
}

func TestFindFindings_CountsImagesThatItCannotSearch(t *testing.T) {
	f := newFixture(t)
	sbom, matches := findingtest.BuildSyftReport("a@1"), findingtest.BuildGrypeReport("CVE-1 high a@1")
	f.pushImage("team/clean", "1", sbom, findingtest.BuildGrypeReport())
	f.pushImage("team/none", "1", "", "")
	f.pushImage("team/partial", "1", sbom[:20], matches)
	f.pushImage("team/text", "1", "plain text", "")
	f.pushImage("team/truncated", "1", sbom, matches[:len(matches)-5])
	f.scanWithoutIndexing()
	gaps := f.getFindingPage(weirtype.FindingFilter{}).Gaps
	require.EqualValues(t, 5, gaps.UnindexedImages)
	require.Equal(t, weirtype.IndexStatePending, gaps.Examples[0].Reports[0].State)

	findingtest.IndexReports(t, f.Pool)
	for filter, expected := range map[weirtype.FindingFilter][2]int64{
		{}:                              {3, 2},
		{ID: "CVE-unknown"}:             {3, 2},
		{Repository: "team/t*"}:         {2, 1},
		{Scanner: "syft"}:               {5, 1},
		{Source: "ci"}:                  {0, 0},
		{Reference: "team/clean:1"}:     {0, 0},
		{Reference: "team/partial:1"}:   {0, 1},
		{Reference: "team/truncated:1"}: {1, 1},
	} {
		gaps := f.getFindingPage(filter).Gaps
		require.Equal(t, expected, [2]int64{gaps.UnindexedImages, gaps.FailedImages}, "%+v", filter)
	}
	truncated := f.getFindingPage(selectReference("team/truncated")).Gaps.Examples[0].Reports[0]
	require.Equal(t, weirtype.IndexStateMalformed, truncated.State)
	require.Contains(t, truncated.Cause, "truncated at byte")
	require.False(t, truncated.ListsFindings)
}

func TestFindFindings_SelectsDeployedImages(t *testing.T) {
	f := newFixture(t)
	report := findingtest.BuildGrypeReport("CVE-1 high a@1")
	running := f.pushImage("team/app", "1", "", report)
	f.pushImage("team/app", "2", "", report)
	f.pushImage("team/app", "3", "", "")
	f.scanAndIndex()
	_, err := f.Client.GetFindingPage(t.Context(), weirtype.FindingFilter{Deployed: true}, weirtype.IndexPageRequest{})
	require.ErrorContains(t, err, "no selected image is deployed")

	_, err = f.Client.SyncWorkloads(t.Context(), weirtype.WorkloadSync{Cluster: "prod", Images: []weirtype.RunningImage{{Image: running}, {Image: "other.invalid/app:1"}}})
	require.NoError(t, err)
	for _, filter := range []weirtype.FindingFilter{{Deployed: true}, {Cluster: "prod", ID: "CVE-1"}} {
		require.Equal(t, []string{"team/app:1 CVE-1"}, f.listFindings(filter))
		gaps := f.getFindingPage(filter).Gaps
		require.EqualValues(t, 1, gaps.UnindexedImages)
		require.Equal(t, "other.invalid/app:1", gaps.Examples[0].Target, "a running image without a source")
	}
}

func TestFindFindings_AppliesTheTokensScope(t *testing.T) {
	f := newFixture(t)
	f.pushImage("team/app", "1", findingtest.BuildSyftReport("a@1"), findingtest.BuildGrypeReport("CVE-1 high a@1"))
	f.scanAndIndex()
	server := servertest.Start(t, f.Pool)
	dialWithScope := func(scope weirtype.Scope) *client.Client {
		token, err := f.Client.CreateToken(t.Context(), weirtype.TokenRequest{Role: weirtype.RoleViewer, Scope: scope})
		require.NoError(t, err)
		scoped, err := client.Dial(server.URL, token.Secret)
		require.NoError(t, err)
		t.Cleanup(scoped.Close)
		return scoped
	}
	for _, test := range []struct {
		scope         weirtype.Scope
		expectedCount int
	}{
		{weirtype.Scope{Sources: []string{coveragetest.Source, "ci"}, Scanners: []string{"grype"}}, 1},
		{weirtype.Scope{Sources: []string{"ci"}}, 0},
		{weirtype.Scope{Scanners: []string{"syft"}}, 0},
	} {
		page, err := dialWithScope(test.scope).GetFindingPage(t.Context(), weirtype.FindingFilter{}, weirtype.IndexPageRequest{})
		require.NoError(t, err)
		require.Len(t, page.Items, test.expectedCount, "%+v", test.scope)
	}
	external := dialWithScope(weirtype.Scope{Sources: []string{"ci"}})
	_, err := external.GetFindingPage(t.Context(), weirtype.FindingFilter{Source: coveragetest.Source}, weirtype.IndexPageRequest{})
	require.ErrorIs(t, err, weirtype.ErrForbidden)
	_, err = external.DiffImages(t.Context(), weirtype.DiffRequest{From: "team/app:1", To: "team/app:1"})
	require.ErrorContains(t, err, "no image matches")
}

func TestFindFindings_FirstSeenSurvivesRescans(t *testing.T) {
	f := newFixture(t)
	target := f.pushImage("team/app", "1", "", findingtest.BuildGrypeReport("CVE-1 low a@1"))
	f.scanAndIndex()
	firstSeenAt := f.getFindingPage(weirtype.FindingFilter{}).Items[0].FirstSeenAt
	require.NotZero(t, firstSeenAt)
	rescan := func(report string) weirtype.IndexPage[weirtype.Finding] {
		f.reports[[2]string{"grype", target}] = report
		f.Rescan()
		f.scanAndIndex()
		return f.getFindingPage(weirtype.FindingFilter{})
	}

	for _, report := range []string{"", `{"matches":[`} {
		page := rescan(report)
		require.Empty(t, page.Items, "an older report is not the latest")
		require.EqualValues(t, 1, page.Gaps.UnindexedImages)
	}
	items := rescan(findingtest.BuildGrypeReport("CVE-1 critical a@1 2", "CVE-2 low a@1")).Items
	require.Equal(t, firstSeenAt, items[0].FirstSeenAt, "a new severity and fix are not a new finding")
	require.True(t, items[1].FirstSeenAt.After(firstSeenAt))
}

func TestFindPackages_PagesAgreeWithTheReportsAtAnyDensity(t *testing.T) {
	f := newFixture(t)
	random := rand.New(rand.NewPCG(1, 2))
	targets, reports, expected := make([]string, 60), map[string]string{}, map[string][]string{}
	for index := range targets {
		target := fmt.Sprintf("build-%03d", index)
		var packages []string
		for name, isInstalled := range map[string]bool{"all": true, "some": random.IntN(8) == 0, "late": index > 50, "early": index < 3} {
			if isInstalled {
				packages, expected[name] = append(packages, fmt.Sprintf("%s@%d", name, index%20)), append(expected[name], target)
			}
		}
		targets[index], reports[target] = target, findingtest.BuildSyftReport(packages...)
	}
	f.Enqueue("ci", "", targets...)
	for _, scanner := range []string{"syft", "grype"} { // Both list each package, which must appear once.
		findingtest.CompleteClaims(t, f.Client, f.Claim(scanner), func(target string) string { return reports[target] })
	}
	findingtest.IndexReports(t, f.Pool)

	for name, expectedTargets := range expected {
		for _, limit := range []int{3, 100} {
			var actual []string
			for request := (weirtype.IndexPageRequest{Limit: limit}); ; {
				page, err := findings.FindPackages(t.Context(), f.Pool, weirtype.Scope{}, weirtype.PackageFilter{Name: name}, request)
				require.NoError(t, err)
				for _, p := range page.Items {
					actual = append(actual, p.Target)
				}
				if request.After = page.Next; page.Next == 0 {
					break
				}
			}
			require.Equal(t, expectedTargets, actual, "%s with limit %d", name, limit)
		}
	}
}

func TestDiffImages_ComparesEachPlatform(t *testing.T) {
	f := newFixture(t)
	pushIndex := func(tag, syftReport, grypeReport string) {
		amd64, arm64 := f.Registry.PushImage("team/app", "", tag, "linux/amd64"), f.Registry.PushImage("team/app", "", tag, "linux/arm64")
		f.Registry.PushIndex("team/app", tag, amd64, arm64)
		target := f.Name("team/app@") + amd64.Digest.String()
		f.reports[[2]string{"syft", target}], f.reports[[2]string{"grype", target}] = syftReport, grypeReport
	}
	pushIndex("1", findingtest.BuildSyftReport("a@1", "b@1", "c@1"), findingtest.BuildGrypeReport("CVE-1 high a@1 2", "CVE-2 low a@1"))
	pushIndex("2", findingtest.BuildSyftReport("a@2", "b@1", "d@1"), findingtest.BuildGrypeReport("CVE-2 low a@2", "CVE-3 low d@1"))
	pushIndex("3", findingtest.BuildSyftReport("a@2", "b@1", "d@1"), `{"matches":[`)
	f.Discover("team/app")
	f.scanAndIndex()

	diffs, err := f.Client.DiffImages(t.Context(), weirtype.DiffRequest{From: "team/app:1", To: f.Name("team/app:2")})
	require.NoError(t, err)
	require.Len(t, diffs, 2)
	var changes []string
	for _, change := range diffs[0].Changes {
		changes = append(changes, change.Change+" "+change.Package+"@"+change.Version+" "+change.ID)
	}
	require.Equal(t, []string{"removed a@1 ", "added a@2 ", "removed c@1 ", "added d@1 ", "removed a@1 CVE-1", "added d@1 CVE-3"}, changes)
	require.False(t, diffs[1].PackagesCompared || diffs[1].FindingsCompared)

	diffs, err = f.Client.DiffImages(t.Context(), weirtype.DiffRequest{From: "team/app:2", To: "team/app:3", ImagePlatform: "linux/amd64"})
	require.NoError(t, err)
	require.Empty(t, diffs[0].Changes, "a malformed report removes no finding")
	require.Equal(t, []bool{true, false}, []bool{diffs[0].PackagesCompared, diffs[0].FindingsCompared})

	_, err = f.Client.DiffImages(t.Context(), weirtype.DiffRequest{From: "team/app:2", To: "team/app:3", ImagePlatform: "linux/s390x"})
	require.ErrorContains(t, err, "it has: linux/amd64, linux/arm64")
}

func TestSearch_OmitsExcludedRepositories(t *testing.T) {
	f := newFixture(t)
	sbom, matches := findingtest.BuildSyftReport("openssl@3"), findingtest.BuildGrypeReport("CVE-2099-0001 High openssl@3")
	f.pushImage("team/app", "1", sbom, matches)
	f.pushImage("team/old", "1", sbom, matches)
	f.pushImage("team/old", "unindexed", "", "")
	f.scanAndIndex()
	require.EqualValues(t, 1, f.getFindingPage(weirtype.FindingFilter{}).Gaps.UnindexedImages)

	f.Configure("syft, grype", coveragetest.Query, "exclude_repositories: [team/old]")
	require.Equal(t, []string{"team/app:1 CVE-2099-0001"}, f.listFindings(weirtype.FindingFilter{}))
	require.Equal(t, []string{"team/app:1 openssl@3"}, f.listPackages(weirtype.PackageFilter{Name: "openssl"}))
	require.Zero(t, f.getFindingPage(weirtype.FindingFilter{}).Gaps.UnindexedImages)
	require.Equal(t, []string{"team/old:1 CVE-2099-0001"}, f.listFindings(selectReference("team/old:1")), "a tag or digest is still readable")
	_, err := f.Client.GetFindingPage(t.Context(), selectReference("team/old"), weirtype.IndexPageRequest{})
	require.ErrorContains(t, err, "no current image", "an excluded repository must not read as having no findings")
}

func TestGroupFindings_LaterPagesContinueTheFirstPagesList(t *testing.T) {
	f := newFixture(t)
	f.pushImage("team/app", "1", "", findingtest.BuildGrypeReport("CVE-2099-0001 High a@1", "CVE-2099-0002 Low a@1"))
	f.scanAndIndex()
	var cache findings.AdvisoryCache
	listAdvisories := func(scope weirtype.Scope, after int64) []weirtype.Advisory {
		page, err := findings.GroupFindings(t.Context(), f.Pool, &cache, scope, weirtype.FindingFilter{}, weirtype.IndexPageRequest{After: after, Limit: 1})
		require.NoError(t, err)
		return page.Items
	}
	require.Equal(t, "CVE-2099-0001", listAdvisories(weirtype.Scope{}, 0)[0].ID)

	f.pushImage("team/app", "2", "", findingtest.BuildGrypeReport("CVE-2099-0003 Critical a@1"))
	f.scanAndIndex()
	require.Equal(t, "CVE-2099-0002", listAdvisories(weirtype.Scope{}, 1)[0].ID)
	require.Equal(t, "CVE-2099-0003", listAdvisories(weirtype.Scope{}, 0)[0].ID, "a first page is never cached")
	require.Empty(t, listAdvisories(weirtype.Scope{Sources: []string{"other"}}, 1), "another scope does not get the cached list")
}
