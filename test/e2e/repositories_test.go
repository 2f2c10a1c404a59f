package e2e_test

import (
	"encoding/json/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/registrytest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

// waitForCoverage waits until the lines are exactly expected, each as "PATH GAP".
func waitForCoverage(t *testing.T, w *weirtest.Weir, expected ...string) {
	t.Helper()
	testutil.WaitUntil(t, "coverage to be "+strings.Join(expected, ", "), func() bool {
		var actual []string
		for _, line := range weirtest.Decode[weirtype.CoverageLine](t, w.Run("coverage", "--json").Stdout) {
			_, path, _ := strings.Cut(line.Repository, "/")
			actual = append(actual, path+" "+string(*line.Gap))
		}
		slices.Sort(actual)
		return slices.Equal(expected, actual)
	})
}

func TestCoverage_DeletedRepositoryLeavesUnlessNamed(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	for _, name := range []string{"deleted", "hidden", "kept", "named"} {
		r.PushImage("team/"+name, "v1", name, "linux/amd64")
	}
	w, pool := newConfiguredWeir(t, "sources:\n"+r.Source("own", "queries: ['team/*', team/named]", "pass_interval: 100ms"))
	w.Serve()
	all := []string{"team/deleted waiting", "team/hidden waiting", "team/kept waiting", "team/named waiting"}
	waitForCoverage(t, w, all...)

	r.StubResponse("/team/deleted/", http.StatusNotFound, "")
	r.StubResponse("/team/named/", http.StatusNotFound, "")
	r.Intercept("/_catalog", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_ = json.MarshalWrite(w, map[string][]string{"repositories": {"team/kept"}})
	})
	queryValue[int](t, pool, `SELECT weir.requeue(array_agg(id), now()) FROM weir.target_queue WHERE target LIKE '%/named'`)
	waitForCoverage(t, w, "team/hidden waiting", "team/kept waiting", "team/named missing", "team/named waiting")
	require.Zero(t, queryValue[int](t, pool, `SELECT count(*) FROM weir.tags WHERE repository LIKE '%/deleted' AND until IS NULL`))
	asOf := queryValue[time.Time](t, pool, `SELECT clock_timestamp()`).Format(time.RFC3339Nano)
	require.NotContains(t, w.RequireSuccess("coverage", "--as-of", asOf, "--allow", "waiting,missing", "--csv").Stdout, "team/deleted")

	r.ClearStubs()
	queryValue[int](t, pool, `SELECT weir.requeue(array_agg(id), now()) FROM weir.target_queue WHERE target LIKE '%/named'`)
	waitForCoverage(t, w, all...)
}

func TestExcludeRepositories_AreOnlyCounted(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	for _, name := range []string{"legacy/known", "team/app"} {
		r.PushImage(name, "v1", name, "linux/amd64")
	}
	formatConfig := func(exclusions string) string {
		return "sources:\n" + r.Source("own", "queries: ['team/*', 'legacy/**']", "pass_interval: 100ms", "exclude_repositories: ["+exclusions+"]")
	}
	w, pool := newConfiguredWeir(t, formatConfig(""))
	w.Serve()
	waitForCoverage(t, w, "legacy/known waiting", "team/app waiting")
	w.RequireSuccess("work", "--drain", "--", "echo", "{}")

	w.Apply(formatConfig("'legacy/**'"))
	requestCount := r.Count("/v2/legacy/")
	r.PushImage("legacy/a/new", "v1", "new", "linux/amd64")
	testutil.WaitUntil(t, "both repositories to be counted", func() bool {
		return strings.Contains(w.RequireSuccess("coverage").Stdout, "exclude_repositories omits 2 repositories")
	})
	enqueued := w.RequireSuccess("enqueue", "--json", r.Host+"/legacy/known:v1", r.Host+"/team/app")
	require.Contains(t, enqueued.Stderr, "1 target is excluded")
	require.Contains(t, enqueued.Stdout, `"excluded":1`)
	require.Contains(t, w.WithStdin(r.Host+"/legacy/other\n").RequireSuccess("enqueue", "-").Stderr, "1 target is excluded")
	queryValue[int](t, pool, `SELECT weir.requeue(array_agg(id), now()) FROM weir.target_queue WHERE kind = 'anchor'`)
	waitForSource(t, w, "own", "the anchors", func(s weirtype.SourceStatus) bool { return s.Anchors == weirtype.Counts{Done: 2} })
	w.RequireSuccess("rescan")
	require.Equal(t, []string{r.Host + "/team/app"}, queryValue[[]string](t, pool, `SELECT array_agg(split_part(target, '@', 1)) FROM weir.targets WHERE status = 'pending'`))
	require.Equal(t, requestCount, r.Count("/v2/legacy/"))

	w.Apply(formatConfig(""))
	waitForSource(t, w, "own", "the new repository", func(s weirtype.SourceStatus) bool { return s.Anchors == weirtype.Counts{Done: 3} })
	require.Equal(t, 2, r.Count("/v2/legacy/known/tags/list"))
}
