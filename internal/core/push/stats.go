package push

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// outcomeRejected counts requests, where the other outcomes count events.
const outcomeRejected weirtype.WebhookOutcome = "rejected"

// RecordRejection counts a request whose payload could not be read.
func RecordRejection(ctx context.Context, db queries.DBTX, source, cause string) error {
	if err := addCounts(ctx, db, source, cause, map[weirtype.WebhookOutcome]int64{outcomeRejected: 1}); err != nil {
		return fmt.Errorf("record a rejected notification: %w", err)
	}
	return nil
}

func addCounts(ctx context.Context, db queries.DBTX, source, detail string, counts map[weirtype.WebhookOutcome]int64) error {
	params := queries.AddWebhookCountsParams{Source: source, Detail: detail}
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		params.Outcomes, params.EventCounts = append(params.Outcomes, string(outcome)), append(params.EventCounts, counts[outcome])
	}
	return queries.New(db).AddWebhookCounts(ctx, params)
}

// ListStats returns the counts of each source that has received a request, by name.
func ListStats(ctx context.Context, db queries.DBTX) (map[string]*weirtype.WebhookStats, error) {
	rows, err := queries.New(db).ListWebhookCounts(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the webhook counts: %w", err)
	}
	statsBySource := map[string]*weirtype.WebhookStats{}
	for _, row := range rows { // oldest first
		stats := statsBySource[row.Source]
		if stats == nil {
			stats = &weirtype.WebhookStats{Events: map[weirtype.WebhookOutcome]int64{}}
			statsBySource[row.Source] = stats
		}
		if outcome := weirtype.WebhookOutcome(row.Outcome); outcome == outcomeRejected {
			stats.Rejected, stats.LastRejection, stats.LastRejectedAt = row.EventCount, row.Detail, &row.LastAt
		} else {
			stats.Events[outcome], stats.LastSender, stats.LastEventAt = row.EventCount, row.Detail, &row.LastAt
		}
	}
	return statsBySource, nil
}
