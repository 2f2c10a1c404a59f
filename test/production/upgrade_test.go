//go:build integration

package production

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

// schema1Commit is the last release with schema 1.
const schema1Commit = "e84a558"

func TestIntegrationUpgrade_KeepsScansInProgress(t *testing.T) {
	t.Parallel()
	databaseURL := pgtest.EmptyURL(t)
	pool := pgtest.Open(t, databaseURL)
	f := newFixture(t, databaseURL)
	upgraded := f.Weir
	f.Weir = f.WithBinary(buildCommit(t, schema1Commit))

	oldNode, serverURL := f.Serve("--config", f.configPath)
	f.importBuilds()
	directScanner := f.Start("work", "--source", "hub", "--", "echo", "{}")
	f.waitUntilScanned("hub", repositoryCount)
	token := weirtest.RunJSON[struct{ Token string }](f.Weir, "token", "create", "--role", "scanner")[0].Token
	remoteScanner := f.WithDatabase("").WithEnv("WEIR_TOKEN="+token).Start(
		"work", "--server", serverURL, "--source", "builds", "--concurrency", "4", "--lease", "10m", "--", "sh", "-c", blockedScanScript, "{}")
	testutil.WaitUntil(t, "four scans to start", func() bool { return f.Source("builds").Digests.Leased == 4 })

	// The manual's procedure: the node and direct scanners stop, and scanners that use --server wait.
	require.Zero(t, directScanner.Stop().Code)
	require.Zero(t, oldNode.Stop().Code)
	f.unblockScans()
	remoteScanner.WaitFor("cannot reach the queue")
	old := f.Weir
	f.Weir = upgraded
	node, _ := f.Serve("--listen", strings.TrimPrefix(serverURL, "http://"))

	f.waitUntilScanned("builds", buildCount)
	require.Equal(t, weirtype.Counts{Done: repositoryCount}, f.Source("hub").Digests)
	require.Equal(t, buildCount+repositoryCount, queryValue[int](t, pool, "SELECT count(*) FROM weir.results WHERE outcome = 'done' AND attempt = 1"))
	require.Zero(t, queryValue[int](t, pool, "SELECT count(*) FROM weir.results WHERE outcome <> 'done'"))
	f.RequireSuccess("coverage", "--source", "hub")
	require.Contains(t, old.RequireExitCode(1, "status").Stderr, "upgrade Weir")
	require.Zero(t, remoteScanner.Stop().Code)
	f.requireCleanStop(node)
}

// buildCommit builds weir from a commit of this repository.
func buildCommit(t *testing.T, commit string) (binaryPath string) {
	t.Helper()
	directory := t.TempDir()
	output, err := exec.CommandContext(t.Context(), "sh", "-c",
		`git -C ../.. archive --output "$1/source.tar" "$0" && cd "$1" && tar -xf source.tar && go build -buildvcs=false -ldflags='-s -w' -o weir ./cmd/weir`,
		commit, directory).CombinedOutput()
	require.NoError(t, err, "build commit %s, which a shallow clone lacks: %s", commit, output)
	return filepath.Join(directory, "weir")
}
