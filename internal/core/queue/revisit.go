package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/queries"
)

const revisitBatchSize = 1000

// requeueDueRevisits requeues settled rows whose refresh or rescan interval has passed. Every
// lane that has some gets at least one batch.
func requeueDueRevisits(ctx context.Context, pool *pgxpool.Pool, deadline time.Time) error {
	db := queries.New(pool)
	lanes, err := db.ListLanesToRevisit(ctx)
	if err != nil {
		return fmt.Errorf("find rows due a refresh or rescan: %w", err)
	}
	for _, lane := range lanes {
		for more := true; more; {
			rowCount, err := db.Revisit(ctx, lane.ID, lane.Every, revisitBatchSize)
			if err != nil {
				return fmt.Errorf("requeue rows due a refresh or rescan: %w", err)
			}
			more = rowCount == revisitBatchSize && time.Now().Before(deadline)
		}
	}
	return nil
}
