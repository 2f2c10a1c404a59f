package queue

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/queries"
)

// PruneResults deletes and counts the results that later ones had replaced by horizon.
func PruneResults(ctx context.Context, pool *pgxpool.Pool, horizon time.Time, dryRun bool) (int64, error) {
	return postgres.RunBatches(func(previous queries.PruneResultsRow) (queries.PruneResultsRow, error) {
		return queries.New(pool).PruneResults(ctx, queries.PruneResultsParams{
			Horizon: horizon, DryRun: dryRun, AfterTargetID: previous.TargetID, AfterFinishedAt: previous.FinishedAt,
		})
	}, func(batch queries.PruneResultsRow) int64 { return batch.RowCount })
}
