package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// pidFile is the content of postmaster.pid.
type pidFile struct {
	pid   int
	port  string
	ready bool
}

// readPIDFile returns zeros for whatever is missing or not yet written.
func readPIDFile(cluster string) (file pidFile) {
	const portLine, statusLine = 3, 7
	text, _ := os.ReadFile(filepath.Join(cluster, "postmaster.pid"))
	lines := strings.Split(string(text), "\n")
	// A single-user server writes its id negated.
	file.pid, _ = strconv.Atoi(strings.TrimPrefix(lines[0], "-"))
	if len(lines) > statusLine {
		file.port = lines[portLine]
		status := strings.TrimSpace(lines[statusLine])
		file.ready = status == "ready" || status == "standby"
	}
	return file
}

// lockClusterDirectory opens and locks a cluster's directory. Every process that PostgreSQL
// forks inherits the lock, so getting it proves that none of an earlier run is
// left. A postmaster that outlived its Weir is sent SIGINT.
func lockClusterDirectory(ctx context.Context, path string) (*os.File, error) {
	directory, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, stopTimeout,
		fmt.Errorf("PostgreSQL processes of an earlier run still use %s; try again when they have ended", path))
	defer cancel()
	for {
		locked, err := tryLock(directory)
		if err != nil {
			directory.Close()
			return nil, err
		}
		if locked {
			return directory, nil
		}
		if pid := readPIDFile(path).pid; pid > 0 && isClusterProcess(pid, path) {
			_ = syscall.Kill(pid, syscall.SIGINT)
		}
		select {
		case <-ctx.Done():
			directory.Close()
			return nil, context.Cause(ctx)
		case <-time.After(10 * pollInterval):
		}
	}
}

// removeStaleLocks deletes a dead postmaster's lock files. PostgreSQL would treat
// them as live if their process id is a zombie's or has been reused, as is
// usual in a restarted container. A manually started server keeps its files, and
// PostgreSQL then refuses to start a second.
func removeStaleLocks(cluster string) error {
	if pid := readPIDFile(cluster).pid; pid > 0 && isClusterProcess(pid, cluster) {
		return nil
	}
	root, err := os.OpenRoot(cluster)
	if err != nil {
		return err
	}
	defer root.Close()
	sockets, _ := fs.Glob(root.FS(), socketPrefix+"*")
	for _, name := range append(sockets, "postmaster.pid") {
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("remove a stale lock file: %w", err)
		}
	}
	return nil
}

func isServerName(name string) bool { return name == "postgres" || name == "postmaster" }
