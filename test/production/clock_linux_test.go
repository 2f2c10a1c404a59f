//go:build integration

package production

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/internal/base/postgres/pgbin"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestIntegrationClockJump_LosesNoWork(t *testing.T) {
	t.Parallel()
	cluster, setClockOffset := startClusterWithFakeClock(t)
	pool := pgtest.Open(t, cluster.URL())
	f := newFixture(t, cluster.URL())
	node, _ := f.Serve("--config", f.configPath)
	f.importBuilds()
	scanner := f.Start("work", "--source", "builds", "--concurrency", "4", "--lease", "10m", "--", "sh", "-c", blockedScanScript, "{}")
	testutil.WaitUntil(t, "four scans to start", func() bool { return f.Source("builds").Digests.Leased == 4 })

	// The worker's clock says that its leases are live, but the database's clock decides.
	setClockOffset(time.Hour)
	require.WithinDuration(t, time.Now().Add(time.Hour), queryValue[time.Time](t, pool, "SELECT now()"), testutil.Timeout)
	f.unblockScans()
	testutil.WaitUntil(t, "four leases to expire", func() bool {
		return queryValue[int](t, pool, "SELECT count(*) FROM weir.results WHERE outcome = 'expired'") == 4
	})
	require.Zero(t, queryValue[int](t, pool, `
		SELECT count(*) FROM weir.results WHERE outcome = 'done' AND finished_at > claimed_at + interval '10 minutes'`))
	f.RequireSuccess("rescan", "--status", "deferred", "--source", "builds")
	f.waitUntilScanned("builds", buildCount)

	// After a backward jump, rows become due again when the clock reaches their due_at.
	f.RequireSuccess("source", "pause", "builds")
	f.RequireSuccess("enqueue", "--source", "builds", "before the jump")
	setClockOffset(time.Hour - 5*time.Second)
	f.RequireSuccess("source", "resume", "builds")
	f.hub.SetSearch("app", append([]string{"team/later"}, fakehub.Names("team", repositoryCount)...)...)
	imageScanner := f.Start("work", "--source", "hub", "--", "echo", "{}")
	f.waitUntilScanned("builds", buildCount+1)
	f.waitUntilScanned("hub", repositoryCount+1)

	require.Equal(t, buildCount+repositoryCount+2, queryValue[int](t, pool, "SELECT count(*) FROM weir.results WHERE outcome = 'done'"))
	for _, p := range []*weirtest.Process{scanner, imageScanner, node} {
		require.False(t, p.Exited())
		require.Zero(t, p.Stop().Code)
	}
}

// startClusterWithFakeClock starts a PostgreSQL that preloads libfaketime. setClockOffset affects only its processes.
func startClusterWithFakeClock(t *testing.T) (cluster *pgtest.Cluster, setClockOffset func(time.Duration)) {
	t.Helper()
	libraries, _ := filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1")
	require.NotEmpty(t, libraries, "libfaketime is missing; run make test-integration")
	binDirectory, err := pgbin.FindDirectory(t.Context(), pgbin.Search{Program: "postgres", Remedy: "install PostgreSQL"})
	require.NoError(t, err)

	wrappers := weirtest.New(t)
	require.NoError(t, os.Chmod(wrappers.Dir, 0o755))
	offsetPath := filepath.Join(wrappers.Dir, "offset")
	setClockOffset = func(offset time.Duration) {
		require.NoError(t, os.Rename(wrappers.File("offset.new", fmt.Sprintf("%+.0f\n", offset.Seconds())), offsetPath))
	}
	setClockOffset(0)
	require.NoError(t, os.Symlink(filepath.Join(binDirectory, "initdb"), filepath.Join(wrappers.Dir, "initdb")))
	wrappers.File("postgres", fmt.Sprintf(`#!/bin/sh
exec env LD_PRELOAD=%q FAKETIME_TIMESTAMP_FILE=%q FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1 FAKETIME_DISABLE_SHM=1 NO_FAKE_STAT=1 %q "$@"
`, libraries[0], offsetPath, filepath.Join(binDirectory, "postgres")))
	return pgtest.StartCluster(t, embedded.Options{BinDir: wrappers.Dir}), setClockOffset
}
