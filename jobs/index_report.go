package jobs

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/weirq/weir/internal/core/finding"
)

const indexTimeout = 15 * time.Minute

// indexArgs are the arguments of the job that completes one row of weir.index_requests.
type indexArgs struct {
	RequestID int64 `json:"request_id,string"`
}

func (indexArgs) Kind() string { return "index_report" }

// InsertOpts allows one unfinished job per request, which is dispatched again until it is complete.
func (indexArgs) InsertOpts() river.InsertOpts { return newUniqueAttemptOpts(QueueIndex) }

func (r *Runner) addIndexer() {
	r.indexer = finding.NewIndexer(r.pool, r.archive)
	r.addPeriodicTask("collect_reports", pruneInterval, r.archive.CollectGarbage)
	r.addWorker(indexTimeout, func(ctx context.Context, job *river.Job[indexArgs]) error {
		return r.indexer.Index(ctx, job.Args.RequestID)
	})
}

// dispatchIndexRequests is a [finding.DispatchFunc].
func (r *Runner) dispatchIndexRequests(ctx context.Context, tx pgx.Tx, requestIDs []int64) error {
	params := make([]river.InsertManyParams, len(requestIDs))
	for index, id := range requestIDs {
		params[index].Args = indexArgs{RequestID: id}
	}
	_, err := r.Client.InsertManyTx(ctx, tx, params)
	return err
}
