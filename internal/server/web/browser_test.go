//go:build browser

package web_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

// site is `weir serve` with an operator logged in at its overview.
type site struct {
	*browser
	pool  *pgxpool.Pool
	weir  *weirtest.Weir
	serve *weirtest.Process
	url   string
}

// newSite publishes a config and starts a browser, but no node.
func newSite(t *testing.T, options ...chromedp.ExecAllocatorOption) site {
	hub, pool := hubtest.Start(t), pgtest.Pool(t)
	hub.SetSearch("quiet-query")
	s := site{browser: openBrowser(t, options...), pool: pool, weir: weirtest.New(t).WithDatabase(pool.Config().ConnString())}
	s.weir.Apply("sources:\n" + hub.Source("hub", "dockerhub-search", "queries: [quiet-query]") + "  ci: {driver: external, platform: github, queries: [current]}\n")
	return s
}

func openSite(t *testing.T) site {
	s := newSite(t)
	s.serve, s.url = s.weir.Serve()
	s.logIn()
	return s
}

func (s site) logIn() {
	s.t.Helper()
	s.open(strings.TrimSpace(s.weir.RequireSuccess("login-link", "--name", "auditor").Stdout))
	s.clickAndNavigate("button")
	s.waitForText("h1", "Overview")
}

func (s site) enqueue(query string, targets ...string) {
	s.t.Helper()
	s.weir.RequireSuccess(append([]string{"enqueue", "--source", "ci", "--query", query}, targets...)...)
}

func TestBrowser_RefreshKeepsScrollAndInput(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	run(s.browser, chromedp.EmulateViewport(390, 400))
	s.typeText("#q", "half typed")
	evaluate[bool](s.browser, `document.getElementById("activity").scrollIntoView(), true`)
	const topOffset = `document.getElementById("activity").getBoundingClientRect().top | 0`
	top := evaluate[int](s.browser, topOffset)

	s.enqueue("current", fakehub.Names("run", 7)...)
	s.waitForText("#backlog", "7")
	s.waitForText("#problems", "no worker")
	require.InDelta(t, top, evaluate[int](s.browser, topOffset), 1)
	s.weir.RequireSuccess("work", "--source", "ci", "--drain", "--", "echo", "{}")
	s.waitForText("#scanned", "7")
	require.Equal(t, "half typed", evaluate[string](s.browser, "document.activeElement.value"))

	for _, path := range []string{"/", "/sources/hub", "/coverage", "/findings", "/packages", "/targets", "/enqueue", "/scanners", "/retries", "/holds"} {
		s.open(s.url + path)
		require.Equal(t, 390, evaluate[int](s.browser, "document.documentElement.scrollWidth"), "%s fits a phone", path)
	}
	s.requireNoConsoleErrors()

	s.serve.Stop()
	s.waitForText("#stale", "cannot be reached")
}

func TestBrowser_RiverUIShowsAPass(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	s.open(s.url + "/sources/hub")
	s.waitForText("#queries", "completed")

	s.clickAndNavigate(`#queries a[href^="/river/"]`)
	run(s.browser, s.click(`a[href^="/river/jobs/"]`))
	s.waitForText("body", "Job Details")
	s.waitForText("body", "query_pass")
	s.waitForText("body", "quiet-query")
	require.Regexp(t, `/river/jobs/\d+`, run(s.browser, chromedp.Location()))
	s.requireNoConsoleErrors()
}

func TestBrowser_ReviewsAndAppliesAHold(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	s.enqueue("query"+markup, "target"+markup, "plain")
	s.enqueue("old", "third")
	configtest.RetireQueries(t, s.pool, "ci", "query"+markup, "old")
	s.clickAndNavigate(`#sources a[href="/sources/ci"]`)
	s.clickAndNavigate("#plan button")
	s.clickAndNavigate("#stop button")
	s.clickAndNavigate("#cancel")
	s.waitForText("h1", "running")

	s.goBack("#groups", "3 rows will become cold")
	s.typeText("#reason", "reason"+markup)
	s.clickAndNavigate("#stop button")
	s.waitForText("#paused", "ci is now paused")
	s.requireEscapedMarkup("query")
	hash := run(s.browser, chromedp.Text(chromedp.ID("hash")))
	s.clickAndNavigate("#confirm .primary")
	s.waitForText("#applied", "Held 3 rows")
	s.requireEscapedMarkup("reason", "query")
	require.EqualValues(t, 3, s.weir.Source("ci").Digests.Cold)
	require.Regexp(t, hash+".*login:auditor", s.weir.RequireSuccess("policy", "log", "--json").Stdout)

	s.clickAndNavigate("#trail button")
	s.typeText("#reason", " ")
	s.clickAndNavigate("#confirm .primary")
	s.waitForText("#refusal", "reason is empty")
	s.clickAndNavigate("#cancel")
	s.goBack("#groups", "3 rows will leave cold")
	s.typeText("#reason", "still needed")
	s.clickAndNavigate(`#groups button[value^="query"]`)
	s.clickAndNavigate("#confirm .primary")
	s.waitForText("#applied", "Reactivated 2 rows")
	s.waitForText("#trail", "still needed")
	s.clickAndNavigate("#paused-ci button")
	s.weir.RequireSuccess("work", "--source", "ci", "--drain", "--out", "result"+markup, "--", "echo", "{}")

	s.clickAndNavigate(`nav a[href="/targets"]`)
	s.typeText("#q", "targ")
	s.clickAndNavigate("#search button")
	s.requireEscapedMarkup("target", "reason", "result")
	s.requireNoConsoleErrors("422") // the blank reason
}
