//go:build integration

package production

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestMain(m *testing.M) { weirtest.Main(m) }

const (
	repositoryCount = 25
	buildCount      = 40

	// blockedScanScript prints its target after unblockScans.
	blockedScanScript = `until [ -e unblocked ] || [ ! -d home ]; do sleep 0.1; done; echo "$0"`
)

// fixture is a user with a database and a Hub. The source "hub" discovers images, and
// the source "builds" has imports under its retired query "old".
type fixture struct {
	*weirtest.Weir
	t          *testing.T
	hub        *hubtest.Hub
	configPath string
}

func newFixture(t *testing.T, databaseURL string) *fixture {
	t.Helper()
	f := &fixture{Weir: weirtest.New(t).WithDatabase(databaseURL), t: t, hub: hubtest.Start(t)}
	f.hub.SetSearch("app", fakehub.Names("team", repositoryCount)...)
	f.configPath = f.File("weir.yaml", "sources:\n  builds: {driver: external, queries: [new]}\n"+
		f.hub.Source("hub", "dockerhub-search", "queries: [app]", "page_size: 10", "pass_interval: 1s", "retry: {lease: 10s, backoff_min: 1s}"))
	return f
}

// runWorkflow migrates an empty database, starts a node and runs holdAndScan.
func (f *fixture) runWorkflow(serveFlags ...string) {
	f.t.Helper()
	f.RequireSuccess("migrate")
	node, _ := f.Serve(append([]string{"--config", f.configPath}, serveFlags...)...)
	f.holdAndScan()
	f.requireCleanStop(node)
}

// holdAndScan holds the imports, scans the images, then reactivates and scans the imports. It needs a running node.
func (f *fixture) holdAndScan() {
	f.t.Helper()
	f.importBuilds()
	hold := f.writePlan("hold.plan", "--source", "builds")
	require.Equal(f.t, "applied", f.applyPlan(hold))
	require.Equal(f.t, weirtype.Counts{Cold: buildCount}, f.Source("builds").Digests)

	scanner := f.Start("work", "--source", "builds,hub", "--out", "reports", "--", "echo", "{}")
	f.waitUntilScanned("hub", repositoryCount)
	require.Equal(f.t, weirtype.Counts{Cold: buildCount}, f.Source("builds").Digests)
	require.Equal(f.t, "applied", f.applyPlan(f.writePlan("reactivation.plan", "--reactivate", hold.Hash)))
	f.waitUntilScanned("builds", buildCount)
	f.requireCleanStop(scanner)
	f.RequireSuccess("coverage", "--source", "hub")
	f.RequireSuccess("explain", "team/repo-0001")
}

func (f *fixture) importBuilds() {
	f.t.Helper()
	var lines strings.Builder
	for i := range buildCount {
		fmt.Fprintln(&lines, "build", i)
	}
	current, err := os.ReadFile(f.configPath)
	require.NoError(f.t, err)
	f.RequireSuccess("config", "apply", "--config", f.File("earlier.yaml", strings.Replace(string(current), "[new]", "[new, old]", 1)))
	f.RequireSuccess("config", "apply", "--config", f.configPath)
	f.RequireSuccess("enqueue", "--source", "builds", "--query", "old", "--file", f.File("builds.txt", lines.String()))
}

func (f *fixture) unblockScans() { f.File("unblocked", "") }

type plan struct {
	file    string
	Hash    string
	Entries int
}

func (f *fixture) writePlan(file string, selection ...string) plan {
	f.t.Helper()
	p := weirtest.RunJSON[plan](f.Weir, append([]string{"policy", "plan", "--out", file}, selection...)...)[0]
	require.Equal(f.t, buildCount, p.Entries)
	p.file = f.Dir + "/" + file
	return p
}

func (p plan) getApplyArgs() []string {
	return []string{"policy", "apply", p.file, "--hash", p.Hash, "--reason", "a test"}
}

// applyPlan applies a plan of the source builds during a pause, and returns the result.
func (f *fixture) applyPlan(p plan) string {
	f.t.Helper()
	f.RequireSuccess("source", "pause", "builds")
	defer f.RequireSuccess("source", "resume", "builds")
	return weirtest.RunJSON[struct{ Result string }](f.Weir, p.getApplyArgs()...)[0].Result
}

func (f *fixture) waitUntilScanned(source string, digestCount int64) {
	f.t.Helper()
	testutil.WaitUntil(f.t, fmt.Sprint(digestCount, " scans in ", source), func() bool { return f.Source(source).Digests == weirtype.Counts{Done: digestCount} })
}

// requireCleanStop stops a process, which must exit 0 and have logged no warning or error.
func (f *fixture) requireCleanStop(p *weirtest.Process) {
	f.t.Helper()
	result := p.Stop()
	require.Zero(f.t, result.Code, result.Stderr)
	require.NotRegexp(f.t, ` (ERR|WRN) `, result.Stderr)
}

func executeSQL(t *testing.T, pool *pgxpool.Pool, statements string) {
	t.Helper()
	_, err := pool.Exec(t.Context(), statements)
	require.NoError(t, err)
}

func queryValue[T any](t *testing.T, pool *pgxpool.Pool, query string) (value T) {
	t.Helper()
	require.NoError(t, pool.QueryRow(t.Context(), query).Scan(&value))
	return value
}
