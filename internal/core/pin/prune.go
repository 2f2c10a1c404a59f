package pin

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/queries"
)

// PrunePins deletes and counts the pins that ended before horizon.
func PrunePins(ctx context.Context, pool *pgxpool.Pool, horizon time.Time, dryRun bool) (int64, error) {
	return postgres.RunBatches(func(previous queries.PrunePinsRow) (queries.PrunePinsRow, error) {
		return queries.New(pool).PrunePins(ctx, queries.PrunePinsParams{
			Horizon: horizon, DryRun: dryRun, AfterRepository: previous.Repository, AfterSource: previous.Source, AfterDigest: previous.Digest,
		})
	}, func(batch queries.PrunePinsRow) int64 { return batch.RowCount })
}
