//go:build integration

package production

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestIntegrationFailover_KeepsScansInProgress(t *testing.T) {
	t.Parallel()
	primary := pgtest.StartCluster(t, embedded.Options{})
	standby := primary.StartStandby(t)
	admin := pgtest.Open(t, primary.URL())
	executeSQL(t, admin, "ALTER SYSTEM SET synchronous_standby_names = '*'")
	executeSQL(t, admin, "SELECT pg_reload_conf()")
	testutil.WaitUntil(t, "synchronous replication", func() bool {
		return queryValue[bool](t, admin, "SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')")
	})

	// The standby comes first, so Weir must skip it.
	f := newFixture(t, fmt.Sprintf("postgres://postgres@%s,%s/postgres?target_session_attrs=read-write", standby.Address, primary.Address))
	lastPage := f.hub.Inject(fakehub.Match{Endpoint: fakehub.Search, Page: 3}, fakehub.Fault{Block: true})
	node, _ := f.Serve("--config", f.configPath)
	f.importBuilds()
	scanner := f.Start("work", "--source", "builds,hub", "--json", "--concurrency", "4", "--lease", "10m", "--out", "reports", "--",
		"sh", "-c", blockedScanScript, "{}")
	testutil.WaitUntil(t, "a pass and four scans to be in progress", func() bool {
		return lastPage.Hits() > 0 && f.Source("builds").Digests.Leased+f.Source("hub").Digests.Leased == 4
	})

	require.NoError(t, primary.Crash(syscall.SIGKILL))
	lastPage.Clear()
	f.unblockScans()
	scanner.WaitFor("cannot store the report")
	promoted := pgtest.Open(t, standby.URL())
	require.True(t, queryValue[bool](t, promoted, "SELECT pg_promote(wait_seconds => 180)"))

	// The same processes continue, and the scans that were in progress count.
	f.waitUntilScanned("builds", buildCount)
	f.waitUntilScanned("hub", repositoryCount)
	require.Equal(t, weirtype.Counts{Done: repositoryCount}, f.Source("hub").Anchors)
	require.Equal(t, buildCount+repositoryCount, queryValue[int](t, promoted, "SELECT count(*) FROM weir.results WHERE outcome = 'done' AND attempt = 1"))
	for _, p := range []*weirtest.Process{scanner, node} {
		require.False(t, p.Exited())
		require.Zero(t, p.Stop().Code)
	}
}
