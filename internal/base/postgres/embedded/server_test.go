package embedded

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil"
)

func TestStart_IsPrivateDurableAndPersistent(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	_, err := Attach(dir)
	require.ErrorIs(t, err, ErrNotRunning)
	require.ErrorContains(t, err, "weir serve")

	server := startServer(t, dir)
	for name, expected := range map[string]string{
		"listen_addresses": "", "fsync": "on", "synchronous_commit": "on", "data_checksums": "on",
		"server_encoding": "UTF8", "jit": "off", "autovacuum_naptime": "10s",
	} {
		require.Equal(t, expected, queryString(t, server.URL(), "SHOW "+name), name)
	}
	for _, name := range []string{".", "postgres", "postgres/.s.PGSQL.5432", "postgres.log", "serve.lock"} {
		info, err := os.Stat(filepath.Join(dir, name))
		require.NoError(t, err)
		require.Zero(t, info.Mode().Perm()&0o077, name)
	}
	url, err := Attach(dir)
	require.NoError(t, err)
	saveMarker(t, url)

	_, err = Start(t.Context(), dir, Options{})
	require.ErrorIs(t, err, ErrInUse)
	require.ErrorContains(t, err, strconv.Itoa(os.Getpid()))
	requireMarker(t, url)

	require.NoError(t, server.Stop())
	require.NoError(t, server.Stop())
	_, err = Attach(dir)
	require.ErrorIs(t, err, ErrNotRunning)

	_, err = Start(t.Context(), dir, Options{Settings: map[string]string{"work_mem": "lots"}})
	require.ErrorContains(t, err, "work_mem")
	_, err = Start(t.Context(), dir, Options{BinDir: createFakeBinDirectory(t, "99.1")})
	require.ErrorContains(t, err, "the existing data needs PostgreSQL")
	require.ErrorContains(t, err, "PostgreSQL 99")

	ctx, cancel := context.WithCancel(t.Context())
	server, err = Start(ctx, dir, Options{Settings: map[string]string{"work_mem": "7MB"}})
	cancel()
	require.NoError(t, err)
	requireMarker(t, server.URL())
	require.Equal(t, "7MB", queryString(t, server.URL(), "SHOW work_mem"))
	require.NoError(t, server.Stop())
}

func TestStart_SupportsLongAndSpecialPaths(t *testing.T) {
	t.Parallel()
	base := createSharedDirectory(t)
	dir := filepath.Join(base, strings.Repeat("long ", 30))
	server := startServer(t, dir)
	saveMarker(t, server.URL())
	require.NoError(t, server.Stop())
	require.NoFileExists(t, getSocketSymlink(getClusterPath(dir)))

	for _, name := range []string{`a b+c&d%e'f"é#?`, "a,b"} {
		moved := filepath.Join(base, name)
		require.NoError(t, os.Rename(dir, moved))
		dir = moved
		server = startServer(t, dir)
		requireMarker(t, server.URL())
		out, err := exec.CommandContext(t.Context(), filepath.Join(server.cluster.bin, "psql"), "-XAtc", "TABLE marker", server.URL()).CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.NoError(t, server.Stop())
	}
}

func TestStart_RunsAsNonRootAndIgnoresInterrupt(t *testing.T) {
	t.Parallel()
	home, program := createSharedDirectory(t), getTestExecutable(t)
	var user *syscall.Credential
	if isRoot() {
		user = &syscall.Credential{Uid: 65534, Gid: 65534}
		binary, err := os.ReadFile(program)
		require.NoError(t, err)
		program = filepath.Join(home, "owner")
		syscall.ForkLock.RLock()
		err = os.WriteFile(program, binary, 0o755)
		syscall.ForkLock.RUnlock()
		require.NoError(t, err)
		require.NoError(t, os.Chown(home, int(user.Uid), int(user.Gid)))
	}
	dir := filepath.Join(home, "data")
	owner := startOwner(t, program, dir, user)
	saveMarker(t, owner.url)

	group, err := syscall.Getpgid(readPostmasterPID(t, dir))
	require.NoError(t, err)
	require.NotEqual(t, owner.Process.Pid, group)
	require.NoError(t, syscall.Kill(-owner.Process.Pid, syscall.SIGINT))
	requireMarker(t, owner.url)

	require.NoError(t, owner.stdin.Close())
	require.NoError(t, owner.Wait())
	requireMarker(t, startServer(t, dir).URL())
}

func TestServer_RecoversFromKills(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	owner := startOwner(t, getTestExecutable(t), dir, nil)
	saveMarker(t, owner.url)

	// Kill only Weir.
	require.NoError(t, owner.Process.Kill())
	require.Error(t, owner.Wait())
	owner = startOwner(t, getTestExecutable(t), dir, nil)
	requireMarker(t, owner.url)

	// Kill both, and simulate reuse of the postmaster's PID by another process.
	pid := readPostmasterPID(t, dir)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	require.NoError(t, owner.Process.Kill())
	require.Error(t, owner.Wait())
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	user, err := getClusterUser(getClusterPath(dir))
	require.NoError(t, err)
	unrelatedProcess := exec.CommandContext(t.Context(), "sleep", "600")
	unrelatedProcess.SysProcAttr = &syscall.SysProcAttr{Credential: user}
	require.NoError(t, unrelatedProcess.Start())
	for _, name := range []string{"postmaster.pid", ".s.PGSQL.5432.lock"} {
		path := filepath.Join(getClusterPath(dir), name)
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		_, rest, _ := strings.Cut(string(text), "\n")
		require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "%d\n%s", unrelatedProcess.Process.Pid, rest), 0o600))
	}
	server := startServer(t, dir)
	requireMarker(t, server.URL())
	require.NoError(t, unrelatedProcess.Process.Signal(syscall.SIGTERM))
	require.EqualError(t, unrelatedProcess.Wait(), "signal: terminated")

	// Kill only PostgreSQL, until maxRestarts is exceeded.
	for range maxRestarts {
		pid := readPostmasterPID(t, dir)
		require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		testutil.WaitUntil(t, "PostgreSQL to restart", func() bool {
			file := readPIDFile(getClusterPath(dir))
			return file.pid != pid && file.ready
		})
		requireMarker(t, server.URL())
	}
	require.NoError(t, syscall.Kill(readPostmasterPID(t, dir), syscall.SIGKILL))
	<-server.Done()
	require.Error(t, server.Stop())
}

func TestStart_StopsOnlyItsOwnOrphans(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := startServer(t, dir)
	saveMarker(t, server.URL())
	require.NoError(t, syscall.Kill(readPostmasterPID(t, dir), syscall.SIGINT))
	<-server.Done()
	require.ErrorContains(t, server.Stop(), "from outside")

	// A manually started server holds no lock on the directory, and is not stopped.
	directory, err := os.Open(getClusterPath(dir))
	require.NoError(t, err)
	defer directory.Close()
	manualServer, err := server.cluster.spawn(directory, "postgres", server.cluster.buildArguments()...)
	require.NoError(t, err)
	testutil.WaitUntil(t, "PostgreSQL to be ready", func() bool { return readPIDFile(getClusterPath(dir)).ready })
	_, err = Start(t.Context(), dir, Options{})
	require.ErrorContains(t, err, "already exists")
	require.Equal(t, manualServer.Pid, readPostmasterPID(t, dir))
	require.NoError(t, manualServer.stop())

	// An orphan of an earlier Weir is shut down and replaced.
	orphan, err := server.cluster.launch(t.Context())
	require.NoError(t, err)
	requireMarker(t, startServer(t, dir).URL())
	<-orphan.exited
	require.NoError(t, orphan.err)
}

func TestStart_RecoversFromInterruptedInitdb(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	owner := exec.CommandContext(t.Context(), getTestExecutable(t))
	owner.Env = append(os.Environ(), ownerDirEnv+"="+dir)
	require.NoError(t, owner.Start())
	stagingPath := getClusterPath(dir) + ".new"
	testutil.WaitUntil(t, "initdb to write PG_VERSION", func() bool {
		_, err := os.Stat(filepath.Join(stagingPath, "PG_VERSION"))
		return err == nil
	})
	require.NoError(t, owner.Process.Kill())
	require.Error(t, owner.Wait())

	saveMarker(t, startServer(t, dir).URL())
	require.NoDirExists(t, stagingPath)
}

func TestStart_LeavesDamagedDataUnchanged(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"user-file", "PG_VERSION"} {
		dir := t.TempDir()
		file := filepath.Join(getClusterPath(dir), name)
		require.NoError(t, os.Mkdir(getClusterPath(dir), 0o700))
		require.NoError(t, os.WriteFile(file, []byte("garbage"), 0o600))

		_, err := Start(t.Context(), dir, Options{})
		require.ErrorContains(t, err, "left as it is")
		require.FileExists(t, file)
	}
}

func TestStart_WritesNothingWithoutMatchingMajorVersion(t *testing.T) {
	t.Parallel()
	dir := createSharedDirectory(t)
	require.NoError(t, os.Mkdir(getClusterPath(dir), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(getClusterPath(dir), "PG_VERSION"), []byte("15\n"), 0o600))
	if isRoot() {
		require.NoError(t, os.Chown(getClusterPath(dir), 65534, 65534))
	}

	_, err := Start(t.Context(), dir, Options{BinDir: createFakeBinDirectory(t, "18.1")})
	require.ErrorContains(t, err, "needs PostgreSQL 15")
	require.ErrorContains(t, err, "weir backup --data-dir "+dir+" --out weir.dump")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
}
