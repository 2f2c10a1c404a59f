package discovery

import (
	"context"
	"time"

	"github.com/weirq/weir/queries"
)

// PruneQueryHistory deletes the query states that ended before horizon.
func PruneQueryHistory(ctx context.Context, db queries.DBTX, horizon time.Time) error {
	for {
		if rowCount, err := queries.New(db).PruneQueryStateHistory(ctx, horizon); err != nil || rowCount == 0 {
			return err
		}
	}
}
