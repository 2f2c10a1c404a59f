package web_test

import (
	"encoding/csv"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

// seedStatuses adds the rows done, failed-1, failed-2, deferred, leased, pending and cold to the source ci.
func (f *fixture) seedStatuses() {
	f.t.Helper()
	f.enqueue("retired", "cold")
	f.applyHold("retired")
	f.post(http.StatusSeeOther, "/sources/ci/resume", nil)
	for _, target := range []string{"done", "failed-1", "failed-2", "deferred"} {
		f.enqueue("current", target)
		outcome := map[string]weirtype.Outcome{"done": weirtype.Done, "failed": weirtype.Failed, "deferred": weirtype.Retry}[strings.Trim(target, "-12")]
		f.completeNext(outcome, `{"exit_code": 1, "stderr_tail": "line one\nno space left"}`)
	}
	f.enqueue("current", "leased")
	f.claim("busy-host", 1)
	f.enqueue("current", "pending")
}

func (f *fixture) countRows(status string) (rowCount int) {
	f.t.Helper()
	require.NoError(f.t, f.pool.QueryRow(f.t.Context(), "SELECT count(*) FROM weir.targets WHERE status = $1", status).Scan(&rowCount))
	return rowCount
}

func TestCounts_LinkToThatManyRows(t *testing.T) {
	f := newFixture(t, twoSources)
	f.seedStatuses()
	countLinks := regexp.MustCompile(`<a[^>]* href="(/(?:targets|coverage)[^"]*)">(\d+)(?: \w+)?</a>`)
	for path, minLinkCount := range map[string]int{"/": 12, "/sources/ci": 15, "/scanners": 7, "/coverage": 5, "/coverage?source=ci&scanner=syft": 4} {
		links := countLinks.FindAllStringSubmatch(string(f.get(path)), -1)
		require.GreaterOrEqual(t, len(links), minLinkCount, path)
		for _, link := range links {
			list := f.get(strings.ReplaceAll(link[1], "&amp;", "&"))
			require.Equal(t, link[2], strconv.Itoa(strings.Count(list.getLastTable(), `<th scope="row"`)), "%s on %s", link[1], path)
		}
	}
}

func TestTargets_PagesInBothDirections(t *testing.T) {
	f := newFixture(t, twoSources)
	f.enqueue("current", fakehub.Names("n", 120)...)
	for _, path := range []string{"/targets?status=backlog", "/targets?q=n/", "/coverage?source=ci"} {
		first := f.get(path)
		second := f.get(first.getLink("next"))
		third := f.get(second.getLink("next"))
		require.Empty(t, first.getLink("prev")+third.getLink("next"), path)

		back := f.get(third.getLink("prev"))
		require.Equal(t, second.listTargetLinks(), back.listTargetLinks(), path)
		back = f.get(back.getLink("prev"))
		require.Equal(t, first.listTargetLinks(), back.listTargetLinks(), path)
		require.Len(t, back.listTargetLinks(), 50, path)
		require.Empty(t, back.getLink("prev"), path)
	}
}

func TestCoverage_FiltersGapsAndDownloadsThem(t *testing.T) {
	f := newFixture(t, twoSources)
	f.seedStatuses()
	f.enqueue("current", "=1+1")
	require.Contains(t, f.get("/coverage").getText(), "Query nginx hub")
	require.NotContains(t, f.get("/coverage").listTargetLinks(), "done")
	require.Equal(t, []string{"failed-1", "failed-2"}, f.get("/coverage?show=failed").listTargetLinks())
	require.Contains(t, f.get("/coverage?source=ci&reference=failed-*").getText(), "0 of 2 lines covered")

	reply := f.server.Do(f.viewer, "GET "+f.get("/coverage?source=ci").find(`id="csv"[^>]* href="([^"]*)"`), "")
	require.Equal(t, "attachment; filename=coverage.csv", reply.Header.Get("Content-Disposition"))
	records, err := csv.NewReader(strings.NewReader(reply.Body)).ReadAll()
	require.NoError(t, err)
	require.Len(t, records, 1+7)
	require.Contains(t, records[1], "'=1+1")
}

func TestRescan_PreviewChangesNothingAndMatchesTheResult(t *testing.T) {
	f := newFixture(t, twoSources)
	f.seedStatuses()
	previewURL := f.get("/targets?status=failed&source=ci").find(`id="rescan"[^>]* href="([^"]*)"`)
	preview := f.get(previewURL)
	require.Contains(t, preview.getText(), "2 rows will be queued again")
	require.Equal(t, 2, f.countRows(weirtype.StatusFailed))

	result := f.post(http.StatusSeeOther, preview.find(`id="confirm"[^>]* action="([^"]*)"`), nil)
	require.Contains(t, result.getText(), "2 rows queued again")
	require.Zero(t, f.countRows(weirtype.StatusFailed))
	require.Equal(t, []int{1, 1, 1}, []int{f.countRows(weirtype.StatusDone), f.countRows(weirtype.StatusDeferred), f.countRows(weirtype.StatusCold)})
	require.NotContains(t, f.get("/targets?status=cold"), `id="rescan"`)
}

func TestTarget_RequeuesOnlyItsOwnRow(t *testing.T) {
	f := newFixture(t, twoSources)
	f.seedStatuses()
	const action = `class="rescan" method="post" action="([^"]*)"`
	for target, label := range map[string]string{"done": "Rescan", "failed-1": "Retry now", "deferred": "Retry now"} {
		page := f.get("/target?name=" + target)
		require.Contains(t, page.getText(), label)
		require.Regexp(t, "1 row queued again "+target, f.post(http.StatusSeeOther, page.find(action), nil).getText())
	}
	require.Equal(t, 1, f.countRows(weirtype.StatusFailed))
	for _, target := range []string{"cold", "leased", "pending"} {
		require.Empty(t, f.get("/target?name="+target).find(action), target)
	}
}

func TestTarget_ShowsStderrToOperatorsOnly(t *testing.T) {
	f := newFixture(t, twoSources)
	f.seedStatuses()
	require.Contains(t, f.get("/target?name=failed-1").getText(), "failed exit_code 1 End of stderr line one no space left")
	page := f.requireStatus(http.StatusOK, f.server.Do(f.viewer, "GET /target?name=failed-1", ""))
	require.Contains(t, page.getText(), "exit_code 1")
	require.NotContains(t, page, "no space left")
}

func TestEnqueue_AddsAllLinesOrKeepsTheInput(t *testing.T) {
	f := newFixture(t, twoSources)
	require.Contains(t, f.get(f.get("/targets?q=new-one").find(`id="enqueue"[^>]* href="([^"]*)"`)), "new-one</textarea>")

	rejected := f.post(http.StatusUnprocessableEntity, "/enqueue", url.Values{"source": {"hub"}, "targets": {"nginx\r\nnot a name"}})
	require.Regexp(t, "Nothing was enqueued .*line 2.* nginx not a name", rejected.getText())
	require.Zero(t, f.countRows(weirtype.StatusPending))

	accepted := f.post(http.StatusOK, "/enqueue", url.Values{"source": {"ci"}, "targets": {"a\r\n\r\nb\r\n"}, "priority": {"7"}})
	require.Contains(t, accepted.getText(), "2 rows added")
	require.Contains(t, f.get("/target?name=b").getText(), "priority 7")
}

func TestScanners_DistinguishesAStalledWorkerFromNone(t *testing.T) {
	f := newFixture(t, twoSources)
	f.enqueue("current", "a")
	f.exec("UPDATE weir.ready SET due_at = now() - interval '1 minute'")
	require.Contains(t, f.get("/scanners").getText(), "syft no worker for ci")

	f.exec("INSERT INTO weir.workers (scanner, owner, sources) VALUES ('syft', 'failing-host', '{}')")
	text := f.get("/scanners").getText()
	require.Contains(t, text, "syft stalled")
	require.NotContains(t, text, "no worker")
}
