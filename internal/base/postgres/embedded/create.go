package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weirq/weir/internal/base/postgres/pgbin"
)

const superuser = "postgres"

// tuning goes into postgresql.conf, where ALTER SYSTEM can override it. Shared
// buffers take memory only once they are used.
const tuning = `
# Weir: a queue on a small machine.
listen_addresses = ''
max_connections = 200
shared_buffers = 256MB
max_wal_size = 2GB
random_page_cost = 1.1
jit = off
autovacuum_naptime = 10s
autovacuum_vacuum_cost_limit = 1000
log_checkpoints = off
`

// create runs initdb in a staging directory and renames that last. An interrupted
// run therefore leaves only that directory, which never held data and is safe to remove.
func (c *cluster) create(ctx context.Context) (err error) {
	if c.user, err = selectNewClusterUser(); err != nil {
		return err
	}
	c.bin, err = pgbin.FindDirectory(ctx, pgbin.Search{
		Program: "postgres", Directory: c.opts.BinDir, User: c.user,
		Remedy: fmt.Sprintf("install PostgreSQL %d or newer (apt-get install postgresql, brew install postgresql), "+
			"set %s to its bin directory, or use your own server with --database-url", pgbin.MinMajorVersion, pgbin.EnvDirectory),
	})
	if err != nil {
		return err
	}
	c.opts.Logger.Info("creating a private PostgreSQL", "dir", c.path, "programs", c.bin)

	stagingPath := c.path + ".new"
	if err := c.createStagingDirectory(ctx, stagingPath); err != nil {
		return fmt.Errorf("prepare the database directory: %w", err)
	}
	if err := c.initdb(ctx, stagingPath); err != nil {
		return err
	}
	if err := appendTuning(stagingPath); err != nil {
		return fmt.Errorf("configure the database: %w", err)
	}
	if err := os.Rename(stagingPath, c.path); err != nil {
		return fmt.Errorf("rename the new database directory: %w", err)
	}
	parent, err := os.Open(filepath.Dir(c.path))
	if err != nil {
		return err
	}
	defer parent.Close()
	return parent.Sync()
}

func (c *cluster) createStagingDirectory(ctx context.Context, stagingPath string) error {
	// An earlier initdb may have outlived its Weir and still be writing.
	if old, err := lockClusterDirectory(ctx, stagingPath); err == nil {
		old.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.RemoveAll(stagingPath); err != nil {
		return err
	}
	if err := os.Mkdir(stagingPath, 0o700); err != nil || c.user == nil {
		return err
	}
	return os.Lchown(stagingPath, int(c.user.Uid), int(c.user.Gid))
}

func (c *cluster) initdb(ctx context.Context, stagingPath string) error {
	directory, err := lockClusterDirectory(ctx, stagingPath)
	if err != nil {
		return err
	}
	defer directory.Close()
	// The directory's permissions guard the socket, so it needs no password. The C
	// locale keeps indexes valid when the system's collations change.
	initdb, err := c.spawn(directory, "initdb", "--username="+superuser, "--auth-local=trust", "--auth-host=reject",
		"--encoding=UTF8", "--locale=C", "--data-checksums", "--no-instructions")
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		_ = initdb.stop()
		return ctx.Err()
	case <-initdb.exited:
	}
	if initdb.err != nil {
		return fmt.Errorf("create the database: initdb: %w\n%s", initdb.err, c.readLogTail())
	}
	return nil
}

func appendTuning(stagingPath string) error {
	// The directory may be another user's, whose links root must not follow out of it.
	root, err := os.OpenRoot(stagingPath)
	if err != nil {
		return err
	}
	defer root.Close()
	conf, err := root.OpenFile("postgresql.conf", os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer conf.Close()
	if _, err := conf.WriteString(tuning); err != nil {
		return err
	}
	return conf.Sync()
}
