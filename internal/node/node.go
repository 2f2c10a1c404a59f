// Package node implements the process that `weir serve` and `weir demo` run.
//
// A node starts its parts in this order and stops them in reverse, so that each
// can still use the earlier ones while it stops:
//
//	tracing ─► database ─► migrate, publish ─► heartbeat ─► jobs ─► HTTP ─► Options.OnReady
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel/trace"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/core/discovery"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/server"
	"github.com/weirq/weir/internal/server/metrics"
	"github.com/weirq/weir/jobs"
)

// stopTimeout bounds the shutdown of each part.
const stopTimeout = 10 * time.Second

// Options describes a node.
type Options struct {
	// DatabaseURL is empty for a private PostgreSQL in DataDir.
	DatabaseURL string
	DataDir     string
	// Config is nil if the node was given no file.
	Config *config.Config
	// Listener is closed by Run.
	Listener *server.Listener
	// PollOnly disables LISTEN for jobs, which a transaction pooler does not support.
	PollOnly bool
	Version  string
	Log      *slog.Logger

	// Accept, if set, may reject the database before anything is written to it.
	Accept func(context.Context, *pgxpool.Pool) error
	// OnReady, if set, runs once the node is up, and must return when its context
	// ends. An error stops the node.
	OnReady func(context.Context, *Node) error
}

// Node is a running node.
type Node struct {
	Pool *pgxpool.Pool
	// URL is where the HTTP server can be reached.
	URL string

	opts     Options
	log      *slog.Logger
	identity configstore.Node
	drivers  *drivers.Set
	jobs     *jobs.Runner
	metrics  *metrics.Metrics
	// tracer is nil if tracing is disabled.
	tracer trace.Tracer
	// loggedRemedies maps each source or destination without credentials to the remedy that was logged.
	loggedRemedies map[string]string
	settings       discovery.SettingsWatcher

	// fail stops the node, which then returns the cause.
	fail  context.CancelCauseFunc
	stops []func(context.Context) error
}

// Run runs a node until ctx ends, and then returns nil once it has shut down. It
// survives a database outage, unless its private database cannot be restarted.
func Run(ctx context.Context, opts Options) error {
	defer opts.Listener.Close()
	runCtx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	n := &Node{opts: opts, log: opts.Log, identity: newIdentity(opts.Version), fail: fail}

	if err := n.start(runCtx); err != nil {
		fail(err)
	}
	<-runCtx.Done()
	if ctx.Err() == nil {
		_ = n.stop(ctx) // any further error is a consequence of the cause
		return context.Cause(runCtx)
	}
	n.log.Info("shutting down; interrupt again to exit at once")
	return n.stop(ctx)
}

func (n *Node) start(ctx context.Context) error {
	for _, step := range []func(context.Context) error{n.startTracing, n.openDatabase, n.register, n.startJobs, n.startHTTP} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if n.opts.OnReady != nil {
		n.runInBackground(ctx, func(ctx context.Context) error { return n.opts.OnReady(ctx, n) })
	}
	return nil
}

// onStop adds a step to the shutdown, before those added earlier.
func (n *Node) onStop(stop func(context.Context) error) { n.stops = append(n.stops, stop) }

// runInBackground runs a task until the shutdown reaches it. If it fails sooner, the node stops.
func (n *Node) runInBackground(ctx context.Context, task func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := task(ctx); err != nil && ctx.Err() == nil {
			n.fail(err)
		}
	}()
	n.onStop(func(stopCtx context.Context) error {
		cancel()
		select {
		case <-done:
			return nil
		case <-stopCtx.Done():
			return stopCtx.Err()
		}
	})
}

func (n *Node) stop(ctx context.Context) (err error) {
	for _, stop := range slices.Backward(n.stops) {
		stopCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		err = errors.Join(err, stop(stopCtx))
		cancel()
	}
	if err != nil {
		return fmt.Errorf("shut down: %w", err)
	}
	return nil
}
