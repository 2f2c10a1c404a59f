package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/core/discovery"
	"github.com/weirq/weir/internal/core/hold"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/inspect/summary"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

const (
	maintenanceTimeout = time.Hour
	pruneInterval      = 10 * time.Minute
	// Counts are exact whether or not a sweep has compacted them.
	sweepInterval = 5 * time.Second
)

type maintenanceArgs struct {
	Task string `json:"task"`
}

func (maintenanceArgs) Kind() string { return "maintenance" }

// InsertOpts allows one unfinished job per task, so a slow task never overlaps itself.
func (maintenanceArgs) InsertOpts() river.InsertOpts { return newUniqueAttemptOpts(QueueMaintenance) }

func (r *Runner) addMaintenance() {
	r.addWorker(maintenanceTimeout, func(ctx context.Context, job *river.Job[maintenanceArgs]) error {
		run, ok := r.periodicTasks[job.Args.Task]
		if !ok {
			return provider.RedactedError("unknown_task")
		}
		return run(ctx)
	})
	r.addPeriodicTask("sweep", sweepInterval, func(ctx context.Context) error { return queue.Sweep(ctx, r.pool) })
	r.addPeriodicTask("prune_jobs", routineJobRetention, r.pruneJobs)
	r.addPeriodicTask("prune_queue", pruneInterval, func(ctx context.Context) error { return queue.Prune(ctx, r.pool) })
	r.addPeriodicTask("prune_passes", pruneInterval, func(ctx context.Context) error { return discovery.Prune(ctx, r.pool) })
	r.addPeriodicTask("prune_applies", pruneInterval, func(ctx context.Context) error { return hold.Sweep(ctx, r.pool) })
	r.addPeriodicTask("prune_nodes", pruneInterval, func(ctx context.Context) error {
		return queries.New(r.pool).DeleteExpiredNodes(ctx, configstore.NodeTimeout)
	})
	r.addRetention()
	r.addPeriodicTask("summary", summary.RefreshInterval, func(ctx context.Context) error { return summary.Refresh(ctx, r.pool) })
}

// addPeriodicTask runs a function on one node after each interval, and whenever a leader is elected.
func (r *Runner) addPeriodicTask(name string, interval time.Duration, run func(context.Context) error) {
	if r.periodicTasks[name] != nil { // River inserts periodic jobs in one statement, which a duplicate fails
		panic("periodic task " + name + " is registered twice")
	}
	r.periodicTasks[name] = run
	r.schedule(interval, maintenanceArgs{Task: name})
}
