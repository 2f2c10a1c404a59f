// Package demo runs the real service against a fake Docker Hub on loopback,
// with two chained scanners that generate fictional reports.
package demo

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/internal/node"
)

// Callbacks receive the demo's events.
type Callbacks struct {
	// Ready is called once, when the service is up.
	Ready func(context.Context, *node.Node) error
	// Progress is called when the totals have changed, at increasing intervals.
	Progress func(Progress)
}

// GetDefaultDirectory returns the demo's own data directory, which is beside the real one.
func GetDefaultDirectory() (string, error) {
	dir, err := embedded.DefaultDir()
	return dir + "-demo", err
}

// Run runs the demo until ctx ends, on the database and listener of opts. It
// removes Docker Hub's credentials from the process's environment, and rejects a
// database in which a non-demo configuration is active.
func Run(ctx context.Context, opts node.Options, callbacks Callbacks) error {
	hub, err := startHub()
	if err != nil {
		return err
	}
	defer hub.server.Close()
	if opts.Config, err = hub.buildConfig(); err != nil {
		return fmt.Errorf("read the demo's config: %w", err)
	}
	opts.Accept = rejectRealDatabase
	opts.OnReady = func(ctx context.Context, s *node.Node) error {
		if err := seedStaleBacklog(ctx, s.Pool); err != nil {
			return err
		}
		if err := callbacks.Ready(ctx, s); err != nil {
			return err
		}
		scanners := new(sampleScanners)
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return scanners.run(ctx, s.Pool, opts.Log) })
		group.Go(func() error { return hub.addRepositories(ctx, s.Pool, len(opts.Config.Sources[Source].Queries)) })
		group.Go(func() error { return reportProgress(ctx, s.Pool, scanners, callbacks.Progress) })
		return group.Wait()
	}
	return node.Run(ctx, opts)
}
