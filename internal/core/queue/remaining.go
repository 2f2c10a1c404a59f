package queue

import (
	"context"
	"fmt"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/queries"
)

// GetRemainingWork reports what is left for scanner in the running sources, which are
// filtered as in a ClaimRequest. Reservations do not count as outstanding.
func (q *Queue) GetRemainingWork(ctx context.Context, scanner string, sources []string) (weirtype.RemainingWork, error) {
	cursor, err := q.getCursor(ctx, scanner, sources)
	if err != nil {
		return weirtype.RemainingWork{}, err
	}
	db := queries.New(q.pool)
	outstanding, err := db.HasOutstandingWork(ctx, cursor.scanner, cursor.sources, configstore.NodeTimeout)
	if err != nil {
		return weirtype.RemainingWork{}, fmt.Errorf("check for outstanding work: %w", err)
	}
	rows, err := db.CountDeferredDigests(ctx, cursor.scanner, cursor.sources)
	if err != nil {
		return weirtype.RemainingWork{}, fmt.Errorf("count deferred digests: %w", err)
	}
	remaining := weirtype.RemainingWork{Outstanding: outstanding, Deferred: map[string]int64{}}
	for _, row := range rows {
		remaining.Deferred[row.Source] = row.RowCount
	}
	return remaining, nil
}
