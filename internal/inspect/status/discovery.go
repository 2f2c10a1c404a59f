package status

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/discovery"
	"github.com/weirq/weir/internal/provider"
)

func (r *reader) addDiscovery(ctx context.Context) error {
	states, err := discovery.States(ctx, r.tx, r.cfg)
	for i := range r.Sources {
		if source := &r.Sources[i]; states[source.Name] != nil {
			setDiscovery(source, states[source.Name])
		}
	}
	return err
}

func setDiscovery(source *weirtype.SourceStatus, state *discovery.SourceState) {
	source.Cursor, source.Passing, source.NextPassAt, source.NextDeepAt = state.Cursor, state.Passing, state.NextPassAt, state.NextDeepAt
	source.Retries, source.Queries = state.Retries, state.Queries

	var lastFailed *weirtype.QueryState
	for _, query := range state.Queries {
		if query.LastPass == nil {
			continue
		}
		if source.LastPass == nil || query.LastPass.ID > source.LastPass.ID {
			source.LastPass = query.LastPass
		}
		// A gap whose retry work is finished is no longer a failure.
		isUnresolved := query.Failure != nil && (query.Failure.Passes > 0 || query.Retries.Pending+query.Retries.Leased > 0)
		if isUnresolved && (lastFailed == nil || query.LastPass.ID > lastFailed.LastPass.ID) {
			lastFailed = &query
		}
	}
	if lastFailed != nil {
		failure := *lastFailed.Failure
		source.Failure = &weirtype.SourceFailure{Query: lastFailed.Query, QueryFailure: failure, Remedy: GetRemedy(failure.Category, failure.HTTPStatus)}
	}
}

// GetRemedy returns the remedy for a pass, retry or listing that failed with category
// and httpStatus, which is nil if there was no response.
func GetRemedy(category string, httpStatus *int32) string {
	if category == weirtype.CategoryLeaseExpired || category == weirtype.CategoryInterrupted {
		return "Weir repeats the pass automatically; if this recurs, check why nodes stop"
	}
	failure := provider.Failure{Category: provider.Category(category)}
	if httpStatus != nil {
		failure.Status = int(*httpStatus)
	}
	return failure.Remedy()
}
