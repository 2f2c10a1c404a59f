package e2e_test

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestMain(m *testing.M) {
	// These tests mostly wait on other processes, so more of them can run than there are CPUs.
	_ = flag.Set("test.parallel", "6")
	weirtest.Main(m)
}

func TestUsageError_ExitsTwoWithHint(t *testing.T) {
	t.Parallel()
	w := weirtest.New(t)
	for _, args := range [][]string{
		{"nonesuch"},
		{"version", "extra"},
		{"version", "--nope"},
		{"version", "--log-level", "loud"},
		{"version", "--log-format", "xml"},
		{"help", "nonesuch"},
		{"serve", "--listen", "8080"},
		{"config", "check", "a.yaml", "b.yaml"},
		{"enqueue", "--column", "image", "nginx"},
		{"completion"},
		{"completion", "cmd.exe"},
	} {
		r := w.RequireExitCode(exitUsage, args...)
		require.Empty(t, r.Stdout, args)
		require.Contains(t, r.Stderr, "--help' for usage", args)
	}
}

func TestHelp_OmitsDatabaseURL(t *testing.T) {
	t.Parallel()
	w := weirtest.New(t).WithDatabase("postgres://weir:hunter2@127.0.0.1:1/weir")
	for _, args := range [][]string{{}, {"--help"}, {"help", "migrate"}, {"migrate", "--help"}} {
		r := w.RequireSuccess(args...)
		require.Contains(t, r.Stdout, envDatabaseURL)
		require.NotContains(t, r.Stdout+r.Stderr, "hunter2")
	}
}

func TestMissingDatabase_PrintsRemedy(t *testing.T) {
	t.Parallel()
	require.Contains(t, weirtest.New(t).RequireExitCode(exitFailure, "migrate").Stderr, "weir serve")
}

func TestDataDirFlag_OverridesEnvironmentURL(t *testing.T) {
	t.Parallel()
	w := weirtest.New(t).WithDatabase(pgtest.EmptyURL(t))
	require.Contains(t, w.RequireExitCode(exitFailure, "migrate", "--data-dir", "elsewhere").Stderr, "not running in elsewhere")
	require.Contains(t, w.RequireSuccess("migrate").Stdout, "schema version")
}

func TestClosedPipe_ExitsWithoutMessage(t *testing.T) {
	t.Parallel()
	r, pipe, err := os.Pipe()
	require.NoError(t, err)
	defer pipe.Close()
	require.NoError(t, r.Close())

	cmd := weirtest.New(t).Command("version")
	cmd.Stdout = pipe
	require.NoError(t, cmd.Run())
}
