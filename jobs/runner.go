// Package jobs runs Weir's background work on River. Weir's tables hold the state
// and River only delivers jobs, so cancelling, deleting or repeating a job neither
// loses nor duplicates work. The workers only call the domain packages.
//
// To add a kind of job, declare its arguments and a method that calls
// [Runner.addWorker] in one file, and call that method in [NewRunner]. River UI shows
// arguments, so they hold ids, never a target, URL or secret. Periodic cleanup needs
// only a line in [Runner.addMaintenance].
package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"go.opentelemetry.io/otel/trace"

	"github.com/weirq/weir/internal/core/discovery"
	"github.com/weirq/weir/internal/core/event"
	"github.com/weirq/weir/internal/core/finding"
	"github.com/weirq/weir/internal/core/report"
	"github.com/weirq/weir/internal/core/resolver"
	"github.com/weirq/weir/internal/provider"
)

// Options configure a Runner. NodeID, Log and Drivers are required.
type Options struct {
	// NodeID is the node's id in weir.nodes, on its leases and on its jobs.
	NodeID  string
	Log     *slog.Logger
	Drivers provider.Factory
	// OpenS3 is needed to index and collect reports that are stored in S3.
	OpenS3 report.S3Opener
	// Tracer, if not nil, records a span for each job.
	Tracer trace.Tracer
	// PollOnly disables LISTEN, which a pooler in transaction mode does not support.
	PollOnly bool
	// DispatchInterval is how often due anchors and index requests are polled. The default is that of the tick.
	DispatchInterval time.Duration
}

// Runner works every kind of job on one node and takes part in leader election.
type Runner struct {
	// Client is the node's only River client. Run starts and stops it.
	Client *Client

	pool      *pgxpool.Pool
	options   Options
	workers   *river.Workers
	tracker   *jobTracker
	crawler   *discovery.Crawler
	resolver  *resolver.Resolver
	deliverer *event.Deliverer
	archive   *report.Archive
	indexer   *finding.Indexer
	// periodicTasks maps a maintenance job's task name to its function.
	periodicTasks map[string]func(context.Context) error
	started       chan struct{}
}

// NewRunner returns a Runner that has not started.
func NewRunner(pool *pgxpool.Pool, options Options) (*Runner, error) {
	workers, tracker := river.NewWorkers(), new(jobTracker)
	client, err := newWorkingClient(pool, workers, tracker, options)
	if err != nil {
		return nil, err
	}
	r := &Runner{
		Client: client, pool: pool, options: options, workers: workers, tracker: tracker, archive: report.NewArchive(pool, options.OpenS3),
		periodicTasks: map[string]func(context.Context) error{}, started: make(chan struct{}),
	}
	r.addDiscovery()
	r.addResolver()
	r.addMaintenance()
	r.addPolicyApply()
	r.addEventDelivery()
	r.addIndexer()
	r.addTick()
	return r, nil
}

// addWorker registers work for the jobs whose arguments are Args. [outcomeMiddleware]
// describes how work's error decides the job's state.
func (r *Runner) addWorker[Args river.JobArgs](timeout time.Duration, work func(context.Context, *river.Job[Args]) error) {
	river.AddWorker(r.workers, &funcWorker[Args]{timeout: timeout, work: work})
}

type funcWorker[Args river.JobArgs] struct {
	river.WorkerDefaults[Args]
	timeout time.Duration
	work    func(context.Context, *river.Job[Args]) error
}

func (w *funcWorker[Args]) Timeout(*river.Job[Args]) time.Duration { return w.timeout }

func (w *funcWorker[Args]) Work(ctx context.Context, job *river.Job[Args]) error {
	return w.work(ctx, job)
}

// schedule makes the leader insert args when it is elected and after each interval.
func (r *Runner) schedule(interval time.Duration, args river.JobArgs) {
	r.Client.PeriodicJobs().Add(river.NewPeriodicJob(
		river.PeriodicInterval(interval),
		func() (river.JobArgs, *river.InsertOpts) { return args, nil },
		&river.PeriodicJobOpts{RunOnStart: true},
	))
}

// Started is closed once Run works jobs. From then on, Run survives a database outage.
func (r *Runner) Started() <-chan struct{} { return r.started }

// Run works jobs until ctx ends. It then releases the leases of running work, so
// that another node can take it immediately, and returns nil when all of it has stopped.
func (r *Runner) Run(ctx context.Context) error {
	// The leader's first tick can be delayed by several seconds.
	_, err := r.Client.Insert(ctx, TickArgs{}, nil)
	if err == nil {
		err = r.startClient(ctx)
	}
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return fmt.Errorf("start River: %w", err)
	}
	close(r.started)
	dispatchInterval := cmp.Or(r.options.DispatchInterval, tickInterval)
	var wg sync.WaitGroup
	wg.Go(func() { r.runRescuer(ctx) })
	wg.Go(func() { r.resolver.Run(ctx, dispatchInterval) })
	wg.Go(func() { r.indexer.Run(ctx, dispatchInterval, r.dispatchIndexRequests, r.options.Log) })
	<-r.Client.Stopped()
	wg.Wait()
	return nil
}

// startClient retries on a new connection if the listening one is lost during the start.
func (r *Runner) startClient(ctx context.Context) (err error) {
	for range 3 {
		if err = r.Client.Start(ctx); !errors.Is(err, errNotListening) {
			break
		}
	}
	return err
}
