package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/configtest"
)

func TestPages_ShowNextStepWhenEmpty(t *testing.T) {
	f := newFixture(t, "")
	for path, expected := range map[string]string{
		"/":         "weir config apply",
		"/targets":  "weir enqueue",
		"/coverage": "weir config apply",
		"/scanners": "weir work",
		"/retries":  "Nothing to retry",
		"/holds":    "No hold has been applied",
	} {
		require.Contains(t, f.get(path).getText(), expected, path)
	}

	configtest.Publish(t, f.pool, twoSources)
	require.Contains(t, f.get("/").getText(), "0 of 2 lines covered, 2 gaps")
	require.Contains(t, f.get("/sources/hub").getText(), "nginx cursor No pass yet")
	require.Contains(t, f.get("/sources/ci").getText(), "weir enqueue --source ci")
	require.Contains(t, f.get("/targets?q=nginx").getText(), "Not in the queue")
	review := f.get("/holds/review?source=ci")
	require.Contains(t, review.getText(), "Nothing to hold")
	require.NotContains(t, review, `id="confirm"`)
}

func TestOverview_ColdRowsAreGapsOutsideBacklog(t *testing.T) {
	f := newFixture(t, twoSources)
	f.enqueue("current", "a", "b", "c")
	f.completeNext(weirtype.Done, "")
	f.completeNext(weirtype.Done, "")
	f.enqueue("retired", "d", "e", "f", "g")
	require.Contains(t, f.get("/").getText(), "Coverage 22.2% 2 of 9 lines covered, 7 gaps", "the two unlisted queries are gaps")

	f.applyHold("obsolete")
	for _, path := range []string{"/", "/sources/ci"} {
		text := f.get(path).getText()
		require.Contains(t, text, map[string]string{"/": "2 of 9 lines covered", "/sources/ci": "2 of 7 lines covered"}[path])
		require.Contains(t, text, "Backlog 1")
		require.Contains(t, text, "Cold 4")
	}
	require.Contains(t, f.get("/sources/hub").getText(), "Cold 0")
}

func TestCharts_SumTheirSourceAndPeriod(t *testing.T) {
	f := newFixture(t, twoSources)
	f.exec(`INSERT INTO weir.activity SELECT date_trunc('minute', now()) - age::interval, source, n, 2 * n, 3 * n
		FROM (VALUES ('0', 'hub', 1), ('5 min', 'hub', 4), ('5 min', 'ci', 10), ('3 days', 'hub', 100), ('9 days', 'hub', 1000)) v (age, source, n)`)

	require.Contains(t, f.get("/").getText(), "15 repositories found peak 14 / min")
	require.Contains(t, f.get("/sources/hub?period=7d").getText(), "315 digests scanned")
	page := f.get("/sources/hub")
	require.Contains(t, page.getText(), "10 repositories resolved peak 8 / min")
	require.Equal(t, "25.0", page.find(`height="([\d.]+)"><title>1 from`))
}

func TestOverview_ListsProblemsWithRemedies(t *testing.T) {
	f := newFixture(t, twoSources)
	f.enqueue("current", "a", "b")
	f.completeNext(weirtype.Failed, "")
	f.exec("DELETE FROM weir.workers")
	f.exec(`INSERT INTO weir.budgets (host, per_minute, cooldown_until) VALUES ('127.0.0.1:1', 150, now() + '1 hour')`)
	f.exec(`INSERT INTO weir.passes (source, query, kind, outcome, requested, added, requests, finished_at) VALUES ('hub', 'nginx', 'deep', 'failed', false, 9, 2, now())`)
	f.exec(`INSERT INTO weir.query_states (source, query, policy_hash, incomplete, category, failures)
		SELECT source, query, policy_hash, true, 'dns', 2 FROM weir.source_queries WHERE query = 'nginx'`)
	f.exec(`INSERT INTO weir.river_queue (name, paused_at, updated_at) VALUES ('tick', now(), now()), ('busy', NULL, now())`)
	configtest.RetireQueries(t, f.pool, "hub", "centos", "xenial")
	for _, query := range []string{"redis", "centos", "xenial", ""} {
		_, err := enqueue.New(f.pool).Enqueue(t.Context(), []string{"team/of" + query}, weirtype.EnqueueOptions{Source: "hub", Query: query})
		require.NoError(t, err)
	}

	text := f.get("/").getText()
	for _, expected := range []string{
		`2 failed passes in a row over "nginx": dns. Check the host`,
		"Cooldown ends in",
		`The job queue "tick" is paused`,
		`found by the retired query "centos" and 1 other wait`,
		"1 row has failed. List with weir targets --source ci --status failed",
		"and no worker. Start one with weir work --scanner syft --source ci",
	} {
		require.Contains(t, text, expected)
	}
	text = f.get("/sources/hub").getText()
	require.Regexp(t, `nginx cursor failed deep .* 9 4\.5 at its next pass`, text)
	require.NotContains(t, text, "1 row has failed")
	require.NotContains(t, text, "queue busy")

	f.post(http.StatusSeeOther, "/holds/apply", f.post(http.StatusSeeOther, "/holds/review", url.Values{"source": {"hub"}, "pause": {"yes"}}).getApplyForm("reason", "retired"))
	require.NotContains(t, f.get("/").getText(), "retired query")
}

func TestScanners_ListsLiveWorkers(t *testing.T) {
	f := newFixture(t, twoSources)
	f.enqueue("current", "a", "b", "c", "d")
	f.claim("busy-host", 2)
	f.claim("dead-host", 1)
	f.exec("UPDATE weir.leases SET expires_at = now() WHERE owner = 'dead-host'")
	f.exec("UPDATE weir.workers SET asked_at = now() - interval '1 hour'")
	f.exec("INSERT INTO weir.workers (scanner, owner, sources) VALUES ('syft', 'idle-host', '{hub}')")

	text := f.get("/scanners").getText()
	require.Contains(t, text, "busy-host syft all 2 0")
	require.Contains(t, text, "Lease expires a busy-host syft 1 in")
	require.Contains(t, text, "idle-host syft hub 0 0 none")
	require.NotContains(t, text, "dead-host")
	require.NotContains(t, f.get("/").getText(), "no worker")
}

func TestSearch_LinksToHistoryAndResult(t *testing.T) {
	f := newFixture(t, twoSources)
	f.enqueue("current", "team/a&b=c#d", "other")
	f.completeNext(weirtype.Done, `{"packages": 9007199254740993, "output": "/reports/a"}`)
	f.completeNext(weirtype.Done, `{"packages": 9007199254740993, "output": "/reports/a"}`)

	require.Contains(t, f.get("/targets?q=team/").getText(), "Attempt 1 by worker", "a single hit opens its page")

	f.enqueue("current", "team/b")
	hits := f.get("/targets?q=team/")
	require.NotContains(t, hits.getText(), "other")
	text := f.get(hits.find(`href="(/target\?[^"]*)"`)).getText()
	require.Contains(t, text, "team/a&b=c#d")
	require.Contains(t, text, "Attempt 1 by worker done output /reports/a packages 9007199254740993")
}

func TestLists_PageWithoutLoss(t *testing.T) {
	names := fakehub.Names("n", 120)
	f := newFixture(t, strings.Replace(twoSources, "nginx, redis", strings.Join(names, ", "), 1))
	f.enqueue("current", names...)
	f.exec(`INSERT INTO weir.retries (source, query, policy_hash, pass_kind, first_page, next_page, due_at)
		SELECT source, query, policy_hash, 'deep', 1, 1, now() FROM weir.source_queries WHERE source = 'hub'`)
	f.exec(`INSERT INTO weir.policy_applies (hash, source, platform, entries, actor, reason)
		SELECT md5(name), 'ci', 'github', 1, 'someone', name FROM unnest($1::text[]) name`, names)

	for _, first := range []string{"/targets?q=n/", "/targets", "/coverage?source=ci", "/retries?source=hub", "/holds", "/sources/hub?period=6h"} {
		var seen string
		pages := 0
		for path := first; path != ""; pages++ {
			page := f.get(path)
			_, rows, _ := strings.Cut(string(page[strings.LastIndex(string(page), "<thead>"):]), "<tbody>")
			seen, path = seen+" "+document(rows).getText()+" ", page.getLink("next")
		}
		require.Equal(t, 3, pages, first)
		for _, name := range names {
			require.Equal(t, 1, strings.Count(seen, " "+name+" "), "%s in %s", name, first)
		}
	}
}

func TestPages_EscapeMarkup(t *testing.T) {
	query, _ := json.Marshal("query" + markup)
	result, _ := json.Marshal(map[string]string{"key" + markup: "value" + markup + "\u202e"})
	f := newFixture(t, strings.Replace(twoSources, "redis", string(query), 1))
	f.enqueue("query"+markup, "target"+markup)
	f.completeNext(weirtype.Retry, string(result))
	f.enqueue("current", "other")
	f.claim("owner"+markup, 1)
	f.exec(`INSERT INTO weir.retries (source, query, policy_hash, pass_kind, first_page, next_page, due_at) VALUES ('hub', $1, '', 'deep', 1, 1, now())`, "query"+markup)

	check := func(page document, kinds ...string) {
		t.Helper()
		require.NotContains(t, page, "<img id=injected")
		require.NotContains(t, page, "\u202e")
		for _, kind := range kinds {
			require.Contains(t, page.getText(), kind+markup)
		}
	}
	review := f.get("/holds/review?source=ci")
	check(review, "query")
	check(f.post(http.StatusConflict, "/holds/apply", review.getApplyForm("reason", "reason"+markup)), "query")
	check(f.applyHold("reason"+markup), "reason")
	check(f.get("/targets"), "target", "query")
	check(f.get("/coverage"), "target", "query")
	check(f.get("/rescan?query="+url.QueryEscape("query"+markup)), "query")
	check(f.get("/enqueue?targets="+url.QueryEscape("target"+markup)), "target")
	check(f.get("/targets?q="+url.QueryEscape("target"+markup)), "target")
	check(f.get("/targets?q="+url.QueryEscape("unknown"+markup)), "unknown")
	check(f.get("/target?name="+url.QueryEscape("target"+markup)), "target", "reason", "key", "value")
	check(f.get("/sources/hub"), "query")
	check(f.get("/retries"), "query")
	check(f.get("/scanners"), "owner")
}

func TestPages_ExplainBadRequests(t *testing.T) {
	f := newFixture(t, twoSources)
	for request, expected := range map[string]int{
		"GET /nowhere":                  http.StatusNotFound,
		"GET /sources/gone":             http.StatusNotFound,
		"POST /sources/gone/pause":      http.StatusNotFound,
		"GET /holds/review":             http.StatusUnprocessableEntity,
		"GET /holds/review?source=gone": http.StatusNotFound,
		"GET /hold?hash=x":              http.StatusUnprocessableEntity,
		"GET /targets?status=x":         http.StatusUnprocessableEntity,
		"GET /targets?cursor=x":         http.StatusUnprocessableEntity,
		"GET /coverage?show=x":          http.StatusUnprocessableEntity,
		"GET /coverage.csv?source=gone": http.StatusNotFound,
		"GET /rescan?status=cold":       http.StatusUnprocessableEntity,
		"POST /enqueue?priority=x":      http.StatusUnprocessableEntity,
		"POST /holds/apply":             http.StatusUnprocessableEntity,
		"GET /retries?after=x":          http.StatusUnprocessableEntity,
		"GET /retries?source=%00":       http.StatusNotFound,
		"GET /targets?q=%ff":            http.StatusUnprocessableEntity,
		"GET /target":                   http.StatusUnprocessableEntity,
		"GET /targets?q=%":              http.StatusBadRequest,
		"GET /?page=99&period=forever":  http.StatusOK,
		"GET /holds?applied=%00":        http.StatusOK,
	} {
		reply := f.server.Do(f.operator, request, "")
		require.Equal(t, expected, reply.Status, request)
		require.Contains(t, reply.Header.Get("Content-Type"), "text/html", request)
	}
	page := f.post(http.StatusBadRequest, "/holds/apply", url.Values{"reason": {fmt.Sprintf("%100000s", "")}})
	require.Contains(t, page.getText(), "too large")
}
