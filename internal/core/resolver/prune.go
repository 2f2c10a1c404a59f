package resolver

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/queries"
)

// PruneTags deletes and counts the rows of weir.tags that ended before horizon.
func PruneTags(ctx context.Context, pool *pgxpool.Pool, horizon time.Time, dryRun bool) (int64, error) {
	return postgres.RunBatches(func(previous queries.PruneTagsRow) (queries.PruneTagsRow, error) {
		return queries.New(pool).PruneTags(ctx, queries.PruneTagsParams{
			Horizon: horizon, DryRun: dryRun, AfterRepository: previous.Repository, AfterSource: previous.Source, AfterTag: previous.Tag,
		})
	}, func(batch queries.PruneTagsRow) int64 { return batch.RowCount })
}

// PruneListingHistory deletes the listing outcomes that ended before horizon.
func PruneListingHistory(ctx context.Context, pool *pgxpool.Pool, horizon time.Time) error {
	_, err := postgres.RunBatches(func(previous queries.PruneListingHistoryRow) (queries.PruneListingHistoryRow, error) {
		return queries.New(pool).PruneListingHistory(ctx, previous.AnchorID, previous.Until, horizon)
	}, func(queries.PruneListingHistoryRow) int64 { return 0 })
	return err
}
