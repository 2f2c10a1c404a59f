package health

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider"
)

// recheckDelay is long enough for a worker that is between two claims to make the next.
const recheckDelay = 2 * time.Second

// Diagnose probes the database and each running source's provider, then adds the results
// of [Evaluate]. It stops at a failure that prevents the later checks. The database need
// not be migrated. If drivers is nil, each provider is reported as not probed.
func Diagnose(ctx context.Context, pool *pgxpool.Pool, drivers provider.Factory, maxTransactionAge time.Duration) []weirtype.HealthCheck {
	results, err := probeSettings(ctx, pool)
	if err != nil {
		return []weirtype.HealthCheck{newQueryProblem("database", err)}
	}
	schemaResult := probeSchema(ctx, pool)
	results = append(append(results, probeTransactions(ctx, pool, maxTransactionAge)...), schemaResult)
	if schemaResult.Status != weirtype.HealthOK {
		return results
	}
	results = append(results, probeStorage(ctx, pool))
	snapshot, err := readConfirmedSnapshot(ctx, pool)
	if err != nil {
		return append(results, newQueryProblem("service", err))
	}
	return slices.Concat(results, Evaluate(snapshot), probeSources(ctx, pool, drivers, snapshot))
}

// readConfirmedSnapshot keeps only the stalled backlogs that have not moved after recheckDelay.
func readConfirmedSnapshot(ctx context.Context, pool *pgxpool.Pool) (Snapshot, error) {
	first, err := ReadSnapshot(ctx, pool)
	if err != nil || len(first.Workers.Stalled) == 0 {
		return first, err
	}
	select {
	case <-ctx.Done():
		return first, ctx.Err()
	case <-time.After(recheckDelay):
	}
	second, err := ReadSnapshot(ctx, pool)
	second.Workers.Stalled = slices.DeleteFunc(second.Workers.Stalled, func(current queue.Backlog) bool {
		return !slices.ContainsFunc(first.Workers.Stalled, func(previous queue.Backlog) bool {
			return previous.Source == current.Source && previous.Scanner == current.Scanner && previous.DueAt.Equal(current.DueAt)
		})
	})
	return second, err
}
