package e2e_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
)

func TestEnqueue_NormalizesSpellings(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, offlineConfig)
	digest := fakehub.Digest("x")
	require.JSONEq(t, `{"new":3,"existing":0,"cold":0}`, w.RequireSuccess("enqueue", "--json", "nginx", "nginx:1.27", "nginx@"+digest).Stdout)

	file := w.File("list.csv", "\ufeffimage\r\n# ours\r\n\"docker.io/library/nginx\",\r\n\r\nredis\r\n")
	require.Equal(t, "1 new, 1 existing, 0 cold.\n", w.RequireSuccess("enqueue", "--file", file).Stdout)
	require.Len(t, w.Targets("--kind", "anchor"), 3)
	require.Equal(t, "docker.io/library/nginx@"+digest, w.Targets("--kind", "digest")[0].Target)
}

func TestEnqueue_ReadsTableColumn(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, offlineConfig)
	file := w.File("inventory.csv", "Inventory\nteam;Image\nweb;nginx\n")
	require.Contains(t, w.RequireExitCode(exitFailure, "enqueue", "--file", file).Stderr, "line 1")
	w.RequireSuccess("enqueue", "--file", file, "--column", "image")
	targets := w.Targets()
	require.Len(t, targets, 1)
	require.Equal(t, "docker.io/library/nginx", targets[0].Target)
	require.Contains(t, w.WithStdin("team,image\n").RequireSuccess("enqueue", "--column", "image", "-").Stderr, "has no targets")
}

func TestEnqueue_InvalidLineImportsNothing(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, offlineConfig)
	r := w.WithStdin(strings.Join(fakehub.Names("team", weirtype.MaxBatch+1), "\n")+"\n\nnginx@sha256:short\n").RequireExitCode(exitFailure, "enqueue", "--file", "-")
	require.Contains(t, r.Stderr, "nothing was enqueued: line 5003")
	require.Empty(t, w.Targets())
}

func TestEnqueue_WarnsOfUnlistedQuery(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, offlineConfig)
	require.Contains(t, w.RequireSuccess("enqueue", "--query", "Nginx", "team/a").Stderr, "will not be resolved")
	require.Contains(t, w.WithStdin("team/b").RequireSuccess("enqueue", "--query", "old", "-").Stderr, "will not be resolved")
	require.Empty(t, w.RequireSuccess("enqueue", "--query", "nginx", "team/c").Stderr)
	require.Empty(t, w.RequireSuccess("enqueue", "--query", "old", "team/d@"+fakehub.Digest("d")).Stderr)
}

func TestEnqueue_SignalInterruptsRead(t *testing.T) {
	t.Parallel()
	w, pool := newConfiguredWeir(t, offlineConfig)
	cmd := w.Command("enqueue", "-")
	cmd.Stdin = nil
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	defer stdin.Close()
	require.NoError(t, cmd.Start())
	_, err = stdin.Write([]byte("nginx\nredis\n"))
	require.NoError(t, err)
	testutil.WaitUntil(t, "the import to begin", func() bool {
		return queryValue[bool](t, pool, "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND query ILIKE 'copy%')")
	})

	require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
	require.EqualError(t, cmd.Wait(), "exit status 1")
	require.Empty(t, w.Targets())
}

func TestTargets_EscapesControlCharacters(t *testing.T) {
	t.Parallel()
	w, pool := newConfiguredWeir(t, offlineConfig)
	w.RequireSuccess("enqueue", "--source", "ci", "run")
	_, err := pool.Exec(t.Context(), "UPDATE weir.target_queue SET target = $1", "run\x1b[2J\u202e")
	require.NoError(t, err)
	require.Contains(t, w.RequireSuccess("targets").Stdout, `run\x1b[2J\u202e`)
	require.Equal(t, "run\x1b[2J\u202e", w.Targets()[0].Target)
	require.Contains(t, w.RequireExitCode(exitUsage, "targets", "--status", "warm").Stderr, "pending, deferred")
}
