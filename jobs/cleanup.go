package jobs

import (
	"context"
	"fmt"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

const (
	// routineJobRetention applies to completed jobs of the queues that have many.
	routineJobRetention = 30 * time.Second
	cleanupBatchSize    = 5000
)

func (r *Runner) pruneJobs(ctx context.Context) error {
	params := river.NewJobDeleteManyParams().First(cleanupBatchSize).
		Queues(QueueTick, QueueMaintenance, QueueResolver, QueueEvents, QueueIndex).States(rivertype.JobStateCompleted).
		Where("finalized_at < now() - @retention::interval", river.NamedArgs{"retention": routineJobRetention})
	for {
		deleted, err := r.Client.JobDeleteMany(ctx, params)
		if err != nil {
			return fmt.Errorf("prune jobs: %w", err)
		}
		if len(deleted.Jobs) < cleanupBatchSize {
			return nil
		}
	}
}
