package discovery

import (
	"context"
	"fmt"
	"time"

	"github.com/weirq/weir/queries"
)

const (
	pruneBatchSize  = 1000
	passRetention   = 30 * 24 * time.Hour
	maxStoredPasses = 100_000
)

// Prune deletes old passes, but never the last one of a configured query, and the state
// of retired queries. It deletes no retry work.
func Prune(ctx context.Context, db queries.DBTX) error {
	q := queries.New(db)
	for n := int64(pruneBatchSize); n == pruneBatchSize; {
		var err error
		if n, err = q.PrunePasses(ctx, passRetention, maxStoredPasses, pruneBatchSize); err != nil {
			return fmt.Errorf("prune passes: %w", err)
		}
	}
	if err := q.PrunePassRequests(ctx); err != nil {
		return fmt.Errorf("prune requests for passes: %w", err)
	}
	if err := q.PruneInvalidNames(ctx); err != nil {
		return fmt.Errorf("prune the invalid names of retired queries: %w", err)
	}
	if err := q.PruneQueryStates(ctx); err != nil {
		return fmt.Errorf("prune the state of retired queries: %w", err)
	}
	return nil
}
