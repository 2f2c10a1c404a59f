package configstore

import (
	"context"
	"maps"
	"slices"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/queries"
)

// writeDestinations also discards the undelivered events of a removed destination.
func writeDestinations(ctx context.Context, q *queries.Queries, destinations map[string]config.Destination) error {
	names := slices.Sorted(maps.Keys(destinations))
	for _, name := range names {
		d := destinations[name]
		if err := q.PublishDestination(ctx, name, d.Events, int32(d.MinSeverity.Rank())); err != nil {
			return err
		}
	}
	return q.DeleteOtherDestinations(ctx, names)
}
