package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/findingtest"
)

// storeReports enqueues the targets and completes each with its report.
func (f *fixture) storeReports(reportsByTarget map[string]string) {
	f.t.Helper()
	for target := range reportsByTarget {
		f.enqueue("current", target)
	}
	c, err := client.Dial(f.server.URL, f.operator)
	require.NoError(f.t, err)
	defer c.Close()
	findingtest.CompleteClaims(f.t, c, f.claim("worker", len(reportsByTarget)), func(target string) string { return reportsByTarget[target] })
}

const htmlReport = "<html><script>alert(1)</script></html>"

func newFindingsFixture(t *testing.T) *fixture {
	f := newFixture(t, twoSources)
	f.storeReports(map[string]string{
		"api":       findingtest.BuildGrypeReport("CVE-2099-0002 High zlib@1.2", "CVE-2099-0001 Critical openssl@3.0.1 3.0.2 GHSA-made-up", "CVE-2099-0003 High curl@8"),
		"web":       findingtest.BuildGrypeReport("CVE-2099-0001 Critical openssl@3.0.0 3.0.2"),
		"clean":     findingtest.BuildGrypeReport(),
		"sbom":      findingtest.BuildSyftReport("openssl@3.0.1", "openssl@1.1.1", "zlib@1.2"),
		"truncated": findingtest.BuildGrypeReport("CVE-2099-0001 Critical openssl@3.0.0")[:80],
		"html":      htmlReport,
	})
	require.Contains(t, f.get("/target?name=api").getText(), "not indexed pending")
	findingtest.IndexReports(t, f.pool)
	return f
}

func TestFindings_GroupsByAdvisoryAndListsImages(t *testing.T) {
	f := newFindingsFixture(t)
	page := f.get("/findings")
	require.Contains(t, page.getText(), "CVE-2099-0001 GHSA-made-up critical 2 openssl 3.0.2 CVE-2099-0002 high 1 zlib no fix")
	require.Contains(t, page.getText(), "3 images have no indexed report to search. 1 image has a malformed or damaged report")
	require.Equal(t, []string{"api", "web"}, f.get(page.find(`href="(/findings\?id[^"]*)"`)).listTargetLinks())
	for _, filter := range []string{"fixable=yes", "severity=critical"} {
		require.NotContains(t, f.get("/findings?"+filter).getText(), "CVE-2099-0002", filter)
	}
	f.requireStatus(http.StatusUnprocessableEntity, f.server.Do(f.viewer, "GET /findings?severity=grave", ""))
}

func TestPackages_SearchesByNameAndVersion(t *testing.T) {
	f := newFindingsFixture(t)
	text := f.get("/packages?name=openssl&version=3.0.*").getText()
	require.Contains(t, text, "sbom openssl 3.0.1 npm")
	require.NotContains(t, text, "1.1.1")

	all := f.get(f.get("/target?name=sbom").find(`href="(/packages\?[^"]*)">3 packages`))
	require.Len(t, all.listTargetLinks(), 3)
}

func TestTarget_ShowsSeverityCountsAndIndexState(t *testing.T) {
	f := newFindingsFixture(t)
	page := f.get("/target?name=api")
	require.Regexp(t, "1 critical 2 high .* critical CVE-2099-0001 syft openssl 3.0.1 3.0.2 .* high CVE-2099-000", page.getText())
	require.Len(t, f.get(page.find(`href="([^"]*)">2 high`)).listTargetLinks(), 2)

	require.Contains(t, f.get("/target?name=clean").getText(), "No findings")
	for target, expected := range map[string]string{"truncated": `not indexed malformed .*byte`, "html": "not indexed unsupported", "sbom": "3 packages"} {
		text := f.get("/target?name=" + target).getText()
		require.Regexp(t, expected, text)
		require.NotContains(t, text, "No findings", target)
	}
}

func TestTarget_OffersReportsToAuditorsAsAttachments(t *testing.T) {
	f := newFindingsFixture(t)
	const download = `class="download" href="([^"]*)"`
	auditor := f.server.Token(weirtype.RoleAuditor)
	link := f.requireStatus(http.StatusOK, f.server.Do(auditor, "GET /target?name=html", "")).find(download)
	reply := f.server.Do(auditor, "GET "+link, "", "Accept: text/html")
	require.Equal(t, htmlReport, reply.Body)
	require.True(t, strings.HasPrefix(reply.Header.Get("Content-Disposition"), "attachment"))
	require.Equal(t, weirtype.MediaBinary, reply.Header.Get("Content-Type"))

	require.Empty(t, f.requireStatus(http.StatusOK, f.server.Do(f.viewer, "GET /target?name=html", "")).find(download))
	f.requireStatus(http.StatusForbidden, f.server.Do(f.viewer, "GET "+link, ""))
}

func TestFindings_PagesAndEscapesScannerText(t *testing.T) {
	f := newFixture(t, twoSources)
	reports := map[string]string{}
	for _, name := range fakehub.Names("n", 60) {
		reports[name] = findingtest.BuildGrypeReport("CVE-2099-0001 Low <i>name@<i>version <i>fix <i>alias")
	}
	f.storeReports(reports)
	findingtest.IndexReports(t, f.pool)

	first := f.get("/findings?id=CVE-2099-0001")
	second := f.get(first.getLink("next"))
	require.Len(t, append(first.listTargetLinks(), second.listTargetLinks()...), 60)
	require.Equal(t, first.listTargetLinks(), f.get(second.getLink("prev")).listTargetLinks())
	for _, page := range []document{first, f.get("/findings"), f.get("/target?name=n/repo-0001")} {
		require.Contains(t, page.getText(), "<i>fix")
		require.NotContains(t, page, "<i>")
	}
}
