package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/weirq/weir/internal/base/config"
)

// The queues. Each has its own workers, so a backlog in one delays no other.
const (
	QueueTick        = "tick"
	QueueMaintenance = "maintenance"
	QueueDiscovery   = "discovery"
	QueueResolver    = "resolver"
	QueuePolicy      = "policy"
	QueueEvents      = "events"
	QueueIndex       = "index"
)

const (
	// riverSchema is the PostgreSQL schema that holds River's tables, and Weir's.
	riverSchema = "weir"
	// jobRetention is how long a finished job stays in River UI, unless pruneJobs deletes it sooner.
	jobRetention = time.Hour
)

// Client is a River client on pgx.
type Client = river.Client[pgx.Tx]

// NewClient returns a client that inserts, reads and cancels jobs and works none,
// for a process that has no [Runner].
func NewClient(pool *pgxpool.Pool) (*Client, error) {
	return newClient(pool, &river.Config{Logger: slog.New(slog.DiscardHandler)})
}

func newWorkingClient(pool *pgxpool.Pool, workers *river.Workers, tracker *jobTracker, options Options) (*Client, error) {
	// A listening client polls only for jobs whose notification was dropped, as
	// happens when two inserts come within the fetch cooldown.
	newQueue := func(maxWorkers int, pollInterval time.Duration) river.QueueConfig {
		if options.PollOnly {
			pollInterval = time.Second
		}
		return river.QueueConfig{MaxWorkers: maxWorkers, FetchPollInterval: pollInterval}
	}
	middleware := []rivertype.Middleware{tracker}
	if options.Tracer != nil {
		middleware = append(middleware, &traceMiddleware{tracer: options.Tracer})
	}
	return newClient(pool, &river.Config{
		ID:         options.NodeID,
		Logger:     slog.New(riverLog{options.Log.Handler()}),
		Middleware: append(middleware, newOutcomeMiddleware(options.Log)),
		Workers:    workers,
		Queues: map[string]river.QueueConfig{
			QueueTick:        newQueue(10, time.Minute),
			QueueMaintenance: newQueue(4, 5*time.Second),
			QueuePolicy:      newQueue(4, time.Minute),
			QueueEvents:      newQueue(config.MaxDestinations, 10*time.Second),
			QueueIndex:       newQueue(4, 10*time.Second),
			// Leases bound how much of this work is dispatched.
			QueueDiscovery: newQueue(river.QueueNumWorkersMax, 4*time.Second),
			QueueResolver:  newQueue(river.QueueNumWorkersMax, 4*time.Second),
		},
		PollOnly:                    options.PollOnly,
		CompletedJobRetentionPeriod: jobRetention,
		CancelledJobRetentionPeriod: jobRetention,
		DiscardedJobRetentionPeriod: jobRetention,
	})
}

func newClient(pool *pgxpool.Pool, config *river.Config) (*Client, error) {
	// A client notifies of inserted jobs once per FetchCooldown; the others wait for a poll.
	config.Schema, config.FetchCooldown = riverSchema, river.FetchCooldownMin
	client, err := river.NewClient(listenErrorDriver{riverpgxv5.New(pool)}, config)
	if err != nil {
		return nil, fmt.Errorf("create a River client: %w", err)
	}
	return client, nil
}

// newSingleAttemptOpts returns the options of a job whose retries Weir's own tables schedule.
func newSingleAttemptOpts(queue string) river.InsertOpts {
	return river.InsertOpts{Queue: queue, MaxAttempts: 1}
}

// newUniqueAttemptOpts is newSingleAttemptOpts with at most one unfinished job per value of the arguments.
func newUniqueAttemptOpts(queue string) river.InsertOpts {
	opts := newSingleAttemptOpts(queue)
	opts.UniqueOpts = river.UniqueOpts{ByArgs: true, ByState: []rivertype.JobState{
		rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRunning, rivertype.JobStateScheduled,
	}}
	return opts
}

// newCompleteFunc returns a function that marks job completed in its work's last transaction.
func newCompleteFunc[Args river.JobArgs](job *river.Job[Args]) func(context.Context, pgx.Tx) error {
	return func(ctx context.Context, tx pgx.Tx) error {
		// The work commits even if its job was deleted meanwhile.
		if _, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job); err != nil && !errors.Is(err, rivertype.ErrNotFound) {
			return fmt.Errorf("complete the job: %w", err)
		}
		return nil
	}
}
