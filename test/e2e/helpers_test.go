package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

// offlineConfig is for tests that run no `serve`, so its provider receives no request.
const offlineConfig = `
sources:
  hub:
    driver: dockerhub-search
    url: http://127.0.0.1:1
    accounts: [{username: me, token_env: MY_HUB_TOKEN}]
    queries: [nginx, redis]
  ci:
    driver: external
    platform: github
`

// newConfiguredWeir returns a CLI driver whose database has yaml published, and a pool on it.
func newConfiguredWeir(t *testing.T, yaml string) (*weirtest.Weir, *pgxpool.Pool) {
	t.Helper()
	url := pgtest.URL(t)
	w := weirtest.New(t).WithDatabase(url)
	w.Apply(yaml)
	return w, pgtest.Open(t, url)
}

// enqueueDigests adds n distinct images.
func enqueueDigests(w *weirtest.Weir, n int) {
	targets := make([]string, n)
	for i := range targets {
		targets[i] = fmt.Sprintf("docker.io/team/app@%s", fakehub.Digest(strconv.Itoa(i)))
	}
	w.WithStdin(strings.Join(targets, "\n")).RequireSuccess("enqueue", "-")
}

func queryValue[T any](t *testing.T, pool *pgxpool.Pool, sql string) (value T) {
	t.Helper()
	require.NoError(t, pool.QueryRow(t.Context(), sql).Scan(&value))
	return value
}

// waitForLine returns the first line of a file in w.Dir, once it has one.
func waitForLine(t *testing.T, w *weirtest.Weir, name string) (line string) {
	t.Helper()
	testutil.WaitUntil(t, name, func() (isComplete bool) {
		text, _ := os.ReadFile(filepath.Join(w.Dir, name))
		line, _, isComplete = strings.Cut(string(text), "\n")
		return isComplete
	})
	return line
}

// waitForExit waits until the process with that id is gone, or is a zombie that no one has reaped.
func waitForExit(t *testing.T, pid string) {
	t.Helper()
	id, err := strconv.Atoi(pid)
	require.NoError(t, err)
	testutil.WaitUntil(t, "process "+pid+" to end", func() bool {
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		return syscall.Kill(id, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

// The documented exit statuses and environment variables.
const (
	exitOK         = 0
	exitFailure    = 1
	exitUsage      = 2
	envDatabaseURL = "WEIR_DATABASE_URL"
	envToken       = "WEIR_TOKEN"
	stdinName      = "-"
)
