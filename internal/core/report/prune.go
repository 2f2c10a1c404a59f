package report

import (
	"context"
	"time"

	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/queries"
)

// Prune deletes the reports that only results replaced by horizon referred to, with their
// indexes. It returns their number and stored size. Those results must be deleted first.
func (a *Archive) Prune(ctx context.Context, horizon time.Time, dryRun bool) (reportCount, byteCount int64, err error) {
	reportCount, err = postgres.RunBatches(func(previous queries.ExpireReportsRow) (queries.ExpireReportsRow, error) {
		batch, err := queries.New(a.pool).ExpireReports(ctx, queries.ExpireReportsParams{
			Horizon: horizon, DryRun: dryRun, GracePeriod: gracePeriod, AfterID: previous.ID,
		})
		byteCount += batch.ByteCount
		return batch, err
	}, func(batch queries.ExpireReportsRow) int64 { return batch.RowCount })
	if err == nil && !dryRun {
		err = a.CollectGarbage(ctx)
	}
	return reportCount, byteCount, err
}
