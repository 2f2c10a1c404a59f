package jobs

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/weirq/weir/internal/core/resolver"
)

// Skip counts are exact whether or not they have been compacted.
const compactSkipCountsInterval = 30 * time.Second

// anchorArgs are the arguments of the job that resolves one leased anchor.
type anchorArgs struct{ resolver.Task }

func (anchorArgs) Kind() string { return "resolver_anchor" }

func (anchorArgs) InsertOpts() river.InsertOpts { return newSingleAttemptOpts(QueueResolver) }

// anchorDispatcher implements [resolver.Dispatcher].
type anchorDispatcher struct{ client *Client }

func (d anchorDispatcher) DispatchTx(ctx context.Context, tx pgx.Tx, tasks []resolver.Task) error {
	params := make([]river.InsertManyParams, len(tasks))
	for i, task := range tasks {
		params[i].Args = anchorArgs{task}
	}
	_, err := d.client.InsertManyFastTx(ctx, tx, params)
	return err
}

func (r *Runner) addResolver() {
	r.resolver = resolver.New(r.pool, r.options.Drivers, anchorDispatcher{r.Client}, r.options.NodeID, r.options.Log)
	r.addWorker(listingTimeout, func(ctx context.Context, job *river.Job[anchorArgs]) error {
		return r.resolver.Resolve(ctx, job.Args.Task)
	})
	r.addPeriodicTask("compact_skip_counts", compactSkipCountsInterval, r.resolver.CompactSkipCounts)
}
