package embedded

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

const (
	ownerDirEnv = "EMBEDDED_TEST_OWNER_DIR"
)

// TestMain lets the test binary imitate `weir serve`: it starts a server,
// prints its URL, ignores Ctrl-C and stops when its standard input closes.
func TestMain(m *testing.M) {
	dir := os.Getenv(ownerDirEnv)
	if dir == "" {
		os.Exit(m.Run())
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	server, err := Start(context.Background(), dir, Options{})
	if err == nil {
		fmt.Println(server.URL())
		_, _ = io.Copy(io.Discard, os.Stdin)
		err = server.Stop()
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

type owner struct {
	*exec.Cmd
	stdin io.Closer
	url   string
}

func startOwner(t *testing.T, program, dir string, user *syscall.Credential) owner {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program)
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), ownerDirEnv+"="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: user}
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, line, "postgres://")
	return owner{cmd, stdin, strings.TrimSpace(line)}
}

func getTestExecutable(t *testing.T) string {
	t.Helper()
	program, err := os.Executable()
	require.NoError(t, err)
	return program
}

func startServer(t *testing.T, dir string) *Server {
	t.Helper()
	server, err := Start(t.Context(), dir, Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Stop() })
	return server
}

// createSharedDirectory returns a directory that any user can reach, unlike t.TempDir.
func createSharedDirectory(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "embedded") //nolint:usetesting // see above
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

// createFakeBinDirectory returns a directory whose postgres only states a version.
func createFakeBinDirectory(t *testing.T, version string) string {
	t.Helper()
	dir := createSharedDirectory(t)
	// A child writes the script: if it were open here, a concurrent fork would cause ETXTBSY.
	write := exec.CommandContext(t.Context(), "sh", "-c", `cat >"$0" && chmod 755 "$0"`, filepath.Join(dir, "postgres"))
	write.Stdin = strings.NewReader("#!/bin/sh\necho 'postgres (PostgreSQL) " + version + "'\n")
	require.NoError(t, write.Run())
	return dir
}

func tryQuery(ctx context.Context, url, sql string) (result string, err error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, sql).Scan(&result)
	return result, err
}

func queryString(t *testing.T, url, sql string) string {
	t.Helper()
	result, err := tryQuery(t.Context(), url, sql)
	require.NoError(t, err)
	return result
}

func saveMarker(t *testing.T, url string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "CREATE TABLE marker AS SELECT 'kept' AS word")
	require.NoError(t, err)
}

func requireMarker(t *testing.T, url string) {
	t.Helper()
	require.Equal(t, "kept", queryString(t, url, "SELECT word FROM marker"))
}

func readPostmasterPID(t *testing.T, dir string) int {
	t.Helper()
	pid := readPIDFile(getClusterPath(dir)).pid
	require.Positive(t, pid)
	return pid
}
