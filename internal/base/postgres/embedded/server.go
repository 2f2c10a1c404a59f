// Package embedded runs a private, durable PostgreSQL from the programs installed
// on the machine. It is what Weir uses when it is given no database URL.
//
// A data directory holds:
//
//	serve.lock     locked by the one Weir process that owns the directory
//	postgres/      the cluster and its Unix socket, closed to other users
//	postgres.new/  the cluster while initdb creates it
//	postgres.log   the server's log; postgres.log.old is the run before
//
// Nothing here erases or re-initialises postgres/.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"
)

const (
	clusterName = "postgres"

	// A server that crashes more than maxRestarts times, never lasting minStableUptime,
	// is not restarted.
	maxRestarts     = 3
	minStableUptime = time.Minute
)

// Options adjusts Start. The zero value suits Weir.
type Options struct {
	// BinDir is the directory of the PostgreSQL programs. The default is WEIR_PG_BIN,
	// and without that the known directories are searched.
	BinDir string
	// Settings are PostgreSQL parameters for this run. They override all others,
	// including those that make the server private and durable.
	Settings map[string]string
	// RequireExisting makes Start fail instead of creating a cluster.
	RequireExisting bool
	// Logger receives first-time setup and restarts. The default discards.
	Logger *slog.Logger
}

// Server is a running PostgreSQL. If PostgreSQL is killed, the Server starts it
// again under the same URL.
type Server struct {
	cluster *cluster
	url     string
	stop    context.CancelFunc
	done    chan struct{}
	err     error
}

// Start takes ownership of dir, creates a cluster in it if it has none, and
// returns once PostgreSQL accepts connections. ctx bounds only the start: the
// server runs until Stop, and signals from the terminal do not reach it.
func Start(ctx context.Context, dir string, opts Options) (*Server, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("locate the data directory: %w", err)
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	c, release, err := acquireCluster(ctx, dir, opts)
	if err != nil {
		return nil, err
	}
	postmaster, err := c.launch(ctx)
	if err != nil {
		release()
		return nil, err
	}
	url, err := Attach(dir)
	if err != nil {
		err = errors.Join(err, postmaster.stop())
		release()
		return nil, err
	}

	serverCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Server{cluster: c, url: url, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		defer release()
		defer removeSocketSymlink(c.path)
		s.err = s.supervise(serverCtx, postmaster)
	}()
	return s, nil
}

// acquireCluster locks dir and returns its cluster, which it creates if there is none.
func acquireCluster(ctx context.Context, dir string, opts Options) (c *cluster, release func(), err error) {
	// An unusable cluster is rejected before the lock file is written.
	if c, err = openCluster(ctx, dir, opts); err != nil {
		return nil, nil, err
	}
	if c == nil && opts.RequireExisting {
		return nil, nil, fmt.Errorf("there is no private database in %s; name one with --data-dir or --database-url", dir)
	}
	if err := os.MkdirAll(dir, getDirectoryMode()); err != nil {
		return nil, nil, fmt.Errorf("create the data directory: %w", err)
	}
	if release, err = lockDataDirectory(dir); err != nil || c != nil {
		return c, release, err
	}
	// Another process may have created the cluster before the lock was acquired.
	if c, err = openCluster(ctx, dir, opts); err == nil && c == nil {
		c = &cluster{path: getClusterPath(dir), opts: opts}
		err = c.create(ctx)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return c, release, nil
}

// URL returns a superuser's connection URL.
func (s *Server) URL() string { return s.url }

// Done is closed when PostgreSQL is down permanently: after Stop, after someone
// else shut it down, or when it could not be restarted. Stop then says why.
func (s *Server) Done() <-chan struct{} { return s.done }

// Stop shuts PostgreSQL down, ending its sessions, and unlocks the directory.
// If PostgreSQL was down already, it returns the cause. It may be called again.
func (s *Server) Stop() error {
	s.stop()
	<-s.done
	return s.err
}

func (s *Server) supervise(ctx context.Context, postmaster *process) error {
	for restarts := 1; ; restarts++ {
		started := time.Now()
		select {
		case <-ctx.Done():
			return postmaster.stop()
		case <-postmaster.exited:
		}
		if postmaster.err == nil {
			return errors.New("the private PostgreSQL was shut down from outside Weir")
		}
		if time.Since(started) > minStableUptime {
			restarts = 1
		}
		if restarts > maxRestarts {
			return fmt.Errorf("the private PostgreSQL keeps crashing: %w\n%s", postmaster.err, s.cluster.readLogTail())
		}
		s.cluster.opts.Logger.Warn("the private PostgreSQL crashed; restarting it", "cause", postmaster.err)

		var err error
		if postmaster, err = s.cluster.launch(ctx); err != nil {
			if ctx.Err() != nil {
				return nil
			}
			return err
		}
	}
}
