package e2e_test

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func formatSearchConfig(hub *hubtest.Hub, settings ...string) string {
	return "sources:\n" + hub.Source("hub", "dockerhub-search", append(settings, "pass_interval: 1h", "page_size: 10")...)
}

// waitForSource returns the source's status once it satisfies done.
func waitForSource(t *testing.T, w *weirtest.Weir, source, description string, done func(weirtype.SourceStatus) bool) (s weirtype.SourceStatus) {
	t.Helper()
	testutil.WaitUntil(t, description, func() bool {
		s = w.Source(source)
		return done(s)
	})
	return s
}

func TestServe_DiscoversResolvesAndScans(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"listening": nil, "polling": {"--poll-only"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hub := hubtest.Start(t)
			hub.SetSearch("nginx", fakehub.Names("team", 25)...)
			hub.SetSearch("redis", "redis")
			w := weirtest.New(t).WithDatabase(pgtest.EmptyURL(t))
			serve, url := w.Serve(append(flags, "--config", w.File("weir.yaml", formatSearchConfig(hub, "queries: [nginx, valkey, redis]")))...)

			req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/healthz", nil)
			require.NoError(t, err)
			response, err := http.DefaultClient.Do(req)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			require.Equal(t, http.StatusOK, response.StatusCode)

			waitForSource(t, w, "hub", "the first query", func(s weirtype.SourceStatus) bool { return s.Anchors.Done == 25 })
			w.RequireSuccess("pass", "hub", "redis", "--deep")
			s := waitForSource(t, w, "hub", "the requested pass", func(s weirtype.SourceStatus) bool { return s.Anchors.Done == 26 && s.Passing == nil })
			require.Equal(t, "valkey", s.Cursor)
			require.Equal(t, queue.Counts{Pending: 26}, s.Digests)
			require.Regexp(t, `nginx +deep +completed +3 +25`, w.RequireSuccess("passes").Stdout)

			scanned := strings.Fields(w.RequireSuccess("work", "--drain", "--", "echo", "{}").Stdout)
			var done []string
			for _, row := range w.Targets("--kind", "digest", "--status", "done") {
				done = append(done, row.Target)
			}
			require.Len(t, done, 26)
			require.ElementsMatch(t, done, scanned)

			require.Equal(t, exitOK, serve.Stop().Code)
			require.Contains(t, w.RequireSuccess("status").Stdout, "no node is running")
		})
	}
}

func TestServe_ResumesPassAfterKillWithoutLossOrDuplicates(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t)
	hub.SetSearch("nginx", fakehub.Names("team", 50)...)
	stall := hub.Inject(fakehub.Match{Endpoint: fakehub.Search, Page: 4}, fakehub.Fault{Block: true})
	w := weirtest.New(t).WithEnv("WEIR_DATA_DIR=data")
	file := w.File("weir.yaml", formatSearchConfig(hub, "queries: [nginx]", "retry: {lease: 5s, backoff_min: 1s}"))

	first, _ := w.Serve("--config", file)
	testutil.WaitUntil(t, "the fourth page", func() bool { return stall.Hits() > 0 })
	before := w.Targets("--kind", "anchor")
	require.Len(t, before, 30)
	first.Kill()
	stall.Clear()

	w.Serve("--config", file)
	s := waitForSource(t, w, "hub", "the remaining anchors", func(s weirtype.SourceStatus) bool { return s.Anchors.Done == 50 && s.Passing == nil })
	require.Equal(t, queue.Counts{Done: 50}, s.Anchors)
	require.Equal(t, queue.Counts{Pending: 50}, s.Digests)
	after := w.Targets("--kind", "anchor")
	require.Len(t, after, 50)
	for i, row := range before {
		require.Equal(t, []any{row.ID, row.Target}, []any{after[i].ID, after[i].Target})
	}

	var added int64
	passes := weirtest.RunJSON[weirtype.Pass](w, "passes")
	for _, pass := range passes {
		added += pass.New
	}
	require.Equal(t, weirtype.PassFailed, passes[0].Outcome)
	require.EqualValues(t, 50, added)

	url, err := embedded.Attach(filepath.Join(w.Dir, "data"))
	require.NoError(t, err)
	pool := pgtest.Open(t, url)
	const versions = `SELECT string_agg(xmin::text, ' ' ORDER BY id) || ' ' || (SELECT last_value FROM weir.target_queue_id_seq) FROM weir.target_queue`
	initialVersions := queryValue[string](t, pool, versions)
	w.RequireSuccess("pass", "hub", "nginx", "--deep")
	waitForSource(t, w, "hub", "a pass over known pages", func(s weirtype.SourceStatus) bool { return s.LastPass.Requested && s.LastPass.Pages == 5 })
	require.Equal(t, initialVersions, queryValue[string](t, pool, versions), "known pages rewrite no row and use no id")
}

func TestServe_SendsNoRequestWithoutCredentials(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t)
	hub.Generate(5)
	w, pool := newConfiguredWeir(t, formatSearchConfig(hub, "queries: [nginx]", "accounts: [{username_env: DOCKERHUB_USERNAME, token_env: DOCKERHUB_TOKEN}]"))
	w.RequireSuccess("enqueue", "nginx")
	const remedy = "set DOCKERHUB_USERNAME and DOCKERHUB_TOKEN"
	withCredentials := w.WithEnv("DOCKERHUB_USERNAME="+hubtest.Username, "DOCKERHUB_TOKEN="+hubtest.Secret)

	serve, _ := w.Serve()
	require.Contains(t, withCredentials.RequireSuccess("status").Stdout, remedy, "it is the node's environment that counts")
	testutil.WaitUntil(t, "a few ticks", func() bool {
		return queryValue[int](t, pool, "SELECT count(*) FROM weir.river_job WHERE kind = 'tick' AND state = 'completed'") >= 3
	})
	require.Nil(t, w.Source("hub").NextPassAt)
	follower, _ := w.Serve()
	require.Len(t, w.Source("hub").MissingCredentials.Nodes, 2)
	require.Equal(t, 1, strings.Count(follower.Stop().Stderr, remedy))
	require.Equal(t, 1, strings.Count(serve.Stop().Stderr, remedy))
	require.Empty(t, hub.Requests(fakehub.Match{}))

	withCredentials.Serve()
	require.Nil(t, w.Source("hub").MissingCredentials)
	waitForSource(t, w, "hub", "the work that waited", func(s weirtype.SourceStatus) bool { return s.Anchors == queue.Counts{Done: 5} })
}

func TestServe_DefaultsToShippedConfig(t *testing.T) {
	t.Parallel()
	w := weirtest.New(t).WithDatabase(pgtest.EmptyURL(t))
	w.Serve()
	require.Equal(t, "set DOCKERHUB_USERNAME and DOCKERHUB_TOKEN", w.Source("dockerhub").MissingCredentials.Remedy)
	require.Equal(t, weirtype.SourceDisabled, w.Source("github_actions").State)
}

func TestServe_RedactsProviderFailures(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t)
	hub.SetSearch("nginx", fakehub.Names("markerteam", 20)...)
	hub.Inject(fakehub.Match{Endpoint: fakehub.Search, Page: 2}, fakehub.Fault{Status: http.StatusBadGateway, Body: "marker in a body"})
	hub.Inject(fakehub.Match{Endpoint: fakehub.Tags, Repository: "markerteam/repo-0001"}, fakehub.Fault{Body: "marker in a body"})
	w, _ := newConfiguredWeir(t, formatSearchConfig(hub, "queries: [nginx]"))
	serve, serverURL := w.Serve("--log-level", "debug")

	s := waitForSource(t, w, "hub", "the gaps", func(s weirtype.SourceStatus) bool {
		return s.Failure != nil && s.Anchors == queue.Counts{Done: 9, Deferred: 1}
	})
	require.EqualValues(t, 1, s.Retries.Pending+s.Retries.Leased)
	require.Regexp(t, `server_error \(HTTP 502\)\n +To do: \w+`, w.RequireSuccess("status").Stdout)
	require.Regexp(t, `hub +nginx +deep +2 .*server_error \(HTTP 502\)`, w.RequireSuccess("retries").Stdout)

	scrape, err := http.NewRequestWithContext(t.Context(), http.MethodGet, serverURL+"/metrics", nil)
	require.NoError(t, err)
	scrape.Header.Set("Authorization", "Bearer "+weirtest.RunJSON[weirtype.IssuedToken](w, "token", "create", "--role", "viewer")[0].Secret)
	resp, err := http.DefaultClient.Do(scrape)
	require.NoError(t, err)
	defer resp.Body.Close()
	metrics, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Contains(t, string(metrics), `category="server_error"`)

	output := string(metrics)
	for _, command := range []string{"status", "passes", "retries"} {
		output += w.RequireSuccess(command).Stdout + w.RequireSuccess(command, "--json").Stdout
	}
	output += serve.Stop().Stderr
	for _, marker := range []string{"marker", hubtest.Secret, hubtest.Username, fakehub.BearerMarker} {
		require.NotContains(t, output, marker)
	}
}

func TestServe_FailsEarlyWhenPortIsInUse(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	w := weirtest.New(t)
	require.Contains(t, w.RequireExitCode(exitFailure, "serve", "--data-dir", "data", "--listen", listener.Addr().String()).Stderr, "--listen")
	require.NoDirExists(t, filepath.Join(w.Dir, "data"))
}

func TestServe_ExitsWhenPrivateDatabaseStops(t *testing.T) {
	t.Parallel()
	w := weirtest.New(t).WithEnv("WEIR_DATA_DIR=data")
	serve, _ := w.Serve("--config", w.File("weir.yaml", "sources: {ci: {driver: external, platform: github}}"))
	require.Contains(t, w.RequireExitCode(exitFailure, "serve", "--listen", "127.0.0.1:0").Stderr, "is using the data directory")

	pid, err := strconv.Atoi(waitForLine(t, w, "data/postgres/postmaster.pid"))
	require.NoError(t, err)
	postgres, err := os.FindProcess(pid)
	require.NoError(t, err)
	require.NoError(t, postgres.Signal(syscall.SIGINT))
	r := serve.Wait()
	require.Equal(t, exitFailure, r.Code)
	require.Contains(t, r.Stderr, "shut down from outside")
}
