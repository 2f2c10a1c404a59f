package pgtest

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/internal/base/postgres/pgbin"
)

// Cluster is a durable PostgreSQL of one test's own, for the test to restart, crash
// or replicate. It trusts loopback. Only one goroutine at a time may start or stop it.
type Cluster struct {
	// Address is its host and port.
	Address string

	dir     string
	options embedded.Options
	server  *embedded.Server
	logs    []*os.File
}

// StartCluster starts a new cluster, which is removed when the test ends.
func StartCluster(t testing.TB, options embedded.Options) *Cluster {
	t.Helper()
	c := newCluster(t, options)
	require.NoError(t, c.Start(t.Context()))
	return c
}

func newCluster(t testing.TB, options embedded.Options) *Cluster {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o711))
	loopbackSettings, err := buildLoopbackSettings(t.Context(), dir)
	require.NoError(t, err)
	settings := map[string]string{}
	maps.Copy(settings, options.Settings)
	maps.Copy(settings, loopbackSettings)
	options.Settings = settings
	options.BinDir, err = pgbin.FindDirectory(t.Context(), pgbin.Search{Program: "postgres", Directory: options.BinDir, Remedy: "install PostgreSQL"})
	require.NoError(t, err)

	c := &Cluster{Address: "127.0.0.1:" + settings["port"], dir: dir, options: options}
	t.Cleanup(func() {
		c.Stop()
		for _, log := range c.logs {
			log.Close()
		}
	})
	return c
}

// URL returns a superuser's URL.
func (c *Cluster) URL() string { return "postgres://postgres@" + c.Address + "/postgres" }

// Program returns the path of one of the cluster's programs, such as pg_dump.
func (c *Cluster) Program(name string) string { return filepath.Join(c.options.BinDir, name) }

// Start starts the cluster after Stop or Crash, and returns when it accepts connections.
func (c *Cluster) Start(ctx context.Context) error {
	server, err := embedded.Start(ctx, c.dir, c.options)
	if err != nil {
		return err
	}
	c.server = server
	// Each start replaces the file, so it is held open.
	log, err := os.Open(filepath.Join(c.dir, "postgres.log"))
	if err == nil {
		c.logs = append(c.logs, log)
	}
	return err
}

// Stop shuts the cluster down cleanly, if it is running.
func (c *Cluster) Stop() {
	if c.server != nil {
		_ = c.server.Stop() // it reports a crash, which the test has caused
	}
}

// Crash ends the cluster without a checkpoint, by sending its postmaster SIGQUIT or SIGKILL.
func (c *Cluster) Crash(signal syscall.Signal) error {
	text, err := os.ReadFile(filepath.Join(c.dir, "postgres", "postmaster.pid"))
	if err != nil {
		return err
	}
	var pid int
	if _, err := fmt.Sscan(string(text), &pid); err != nil {
		return err
	}
	defer c.Stop()
	return syscall.Kill(pid, signal)
}

// Log returns what the cluster has logged in all its runs.
func (c *Cluster) Log() (string, error) {
	var text strings.Builder
	for _, log := range c.logs {
		if _, err := io.Copy(&text, io.NewSectionReader(log, 0, math.MaxInt64)); err != nil {
			return "", err
		}
	}
	return text.String(), nil
}

// StartStandby starts a streaming replica of the cluster.
func (c *Cluster) StartStandby(t testing.TB) *Cluster {
	t.Helper()
	standby := newCluster(t, c.options)
	data := filepath.Join(standby.dir, "postgres")
	out, err := exec.CommandContext(t.Context(), c.Program("pg_basebackup"),
		"--dbname", c.URL(), "--pgdata", data, "--write-recovery-conf", "--checkpoint=fast", "--no-sync").CombinedOutput()
	require.NoError(t, err, "%s", out)

	// Under root, the copy must be owned by the user that PostgreSQL runs as.
	original, err := os.Stat(filepath.Join(c.dir, "postgres"))
	require.NoError(t, err)
	owner := original.Sys().(*syscall.Stat_t)
	require.NoError(t, filepath.WalkDir(data, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(owner.Uid), int(owner.Gid))
	}))
	require.NoError(t, standby.Start(t.Context()))
	return standby
}
