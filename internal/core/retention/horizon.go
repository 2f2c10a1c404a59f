package retention

import (
	"context"
	"fmt"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// CheckHistory returns a [weirtype.InvalidError] if history at asOf has been pruned.
// Call it in the snapshot that reads the history, or after the read.
func CheckHistory(ctx context.Context, db *queries.Queries, asOf time.Time) error {
	horizons, err := db.FindPruneHorizonAfter(ctx, asOf)
	if err != nil {
		return fmt.Errorf("read the prune horizon: %w", err)
	}
	if len(horizons) == 0 {
		return nil
	}
	// Rounded up, so that the printed time is accepted.
	earliest := horizons[0].Add(time.Second - 1).Truncate(time.Second)
	return weirtype.Invalidf("the history at %s has been pruned; the earliest available time is %s",
		asOf.UTC().Format(time.RFC3339), earliest.UTC().Format(time.RFC3339))
}
