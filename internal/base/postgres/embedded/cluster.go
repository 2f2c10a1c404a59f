package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/base/postgres/pgbin"
)

const pollInterval = 10 * time.Millisecond

// cluster is a PostgreSQL data directory, with the programs and user that serve it.
type cluster struct {
	path string
	bin  string
	user *syscall.Credential
	opts Options
}

// openCluster reads the cluster in dir and locates its programs, without writing anything.
// It returns nil only if the cluster's path does not exist.
func openCluster(ctx context.Context, dir string, opts Options) (*cluster, error) {
	c := &cluster{path: getClusterPath(dir), opts: opts}
	if _, err := os.Lstat(c.path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	text, err := os.ReadFile(c.path + "/PG_VERSION")
	if err != nil {
		return nil, fmt.Errorf("%s exists but cannot be read as PostgreSQL data, so it is left as it is: %w", c.path, err)
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major < pgbin.MinMajorVersion {
		return nil, fmt.Errorf("%s/PG_VERSION does not name PostgreSQL %d or newer, so the data is left as it is", c.path, pgbin.MinMajorVersion)
	}
	if c.user, err = getClusterUser(c.path); err != nil {
		return nil, err
	}
	c.bin, err = pgbin.FindDirectory(ctx, pgbin.Search{
		Program: "postgres", Directory: opts.BinDir, User: c.user, MajorVersion: major,
		Remedy: fmt.Sprintf(`the existing data needs PostgreSQL %[1]d, and is unchanged.
Install that version, or set %[2]s to its bin directory. To move to another version, then run:
  weir backup --data-dir %[3]s --out weir.dump
and, with %[2]s set to the other version's bin directory:
  weir restore --data-dir %[4]s weir.dump`, major, pgbin.EnvDirectory, humanize.QuoteArgument(dir), humanize.QuoteArgument(dir+"-new")),
	})
	return c, err
}

// launch starts the postmaster and waits, through any crash recovery, until it
// accepts connections.
func (c *cluster) launch(ctx context.Context) (*process, error) {
	directory, err := lockClusterDirectory(ctx, c.path)
	if err != nil {
		return nil, err
	}
	defer directory.Close()
	if err := removeStaleLocks(c.path); err != nil {
		return nil, err
	}
	postmaster, err := c.spawn(directory, "postgres", c.buildArguments()...)
	if err != nil {
		return nil, err
	}
	for {
		if file := readPIDFile(c.path); file.pid == postmaster.Pid && file.ready {
			return postmaster, nil
		}
		select {
		case <-postmaster.exited:
			return nil, fmt.Errorf("the private PostgreSQL did not start:\n%s", c.readLogTail())
		case <-ctx.Done():
			_ = postmaster.stop()
			return nil, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// buildArguments holds the settings that no configuration file may change.
func (c *cluster) buildArguments() []string {
	settings := map[string]string{
		"listen_addresses": "",
		// Relative to the cluster's directory, so its length and spelling do not matter.
		"unix_socket_directories": ".",
		"unix_socket_permissions": "0700",
		"fsync":                   "on",
		"full_page_writes":        "on",
		"synchronous_commit":      "on",
	}
	maps.Copy(settings, c.opts.Settings)
	var args []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		args = append(args, "-c", name+"="+settings[name])
	}
	return args
}
