package jobs

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/weirq/weir/internal/core/pin"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider"
)

const (
	tickInterval = 2 * time.Second
	tickTimeout  = time.Minute
)

// TickArgs is the job that expires leases and dispatches due work.
type TickArgs struct{}

// Kind implements river.JobArgs.
func (TickArgs) Kind() string { return "tick" }

// InsertOpts implements river.JobArgsWithInsertOpts.
func (TickArgs) InsertOpts() river.InsertOpts { return newSingleAttemptOpts(QueueTick) }

// tickStep is safe to run on several nodes concurrently. An idle node runs every
// step on every tick, so each must be cheap when nothing is due.
type tickStep struct {
	name    string
	run     func(context.Context) error
	running sync.Mutex
}

func (r *Runner) addTick() {
	steps := []*tickStep{
		{name: "leases", run: func(ctx context.Context) error { return queue.ExpireLeases(ctx, r.pool) }},
		{name: "discovery", run: r.crawler.Tick},
		{name: "pins", run: func(ctx context.Context) error { return pin.AdmitAnchors(ctx, r.pool) }},
		{name: "events", run: r.dispatchDeliveries},
	}
	r.addWorker(tickTimeout, func(ctx context.Context, _ *river.Job[TickArgs]) error { return runSteps(ctx, steps) })
	r.schedule(tickInterval, TickArgs{})
}

// runSteps runs every step in order, and returns an error that names those that failed.
func runSteps(ctx context.Context, steps []*tickStep) error {
	var failures []string
	for _, step := range steps {
		if err := step.runUnlessRunning(ctx); err != nil {
			failures = append(failures, step.name+": "+provider.Redact(err).Error())
		}
		if ctx.Err() != nil {
			break
		}
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case len(failures) > 0:
		return provider.RedactedError(strings.Join(failures, "; "))
	}
	return nil
}

// runUnlessRunning skips a step that an earlier tick still runs, so that a slow step blocks only one tick.
func (s *tickStep) runUnlessRunning(ctx context.Context) error {
	if !s.running.TryLock() {
		return nil
	}
	defer s.running.Unlock()
	return s.run(ctx)
}
