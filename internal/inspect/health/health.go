// Package health checks for the conditions that keep Weir from doing its work, and
// gives a remedy for each. It repairs nothing.
//
// [Evaluate] is the one list of checks behind `weir status`, the dashboard and `weir
// doctor`. To add a check, read its input into a field of [Snapshot] in [ReadSnapshot],
// at a cost that does not grow with the queue, and add its function to Evaluate.
// [Diagnose] adds the probes that are too slow or too privileged for a polled page.
package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/internal/inspect/status"
	"github.com/weirq/weir/queries"
)

// maxFailedListings bounds the failed listings that a snapshot reads.
const maxFailedListings = 10_000

// Snapshot is the input of [Evaluate].
type Snapshot struct {
	weirtype.Status
	Workers             queue.WorkerStatus
	PausedQueues        []string
	RetiredQueries      []queries.ListRetiredQueriesWithAnchorsRow
	FailedListings      []queries.CountFailedListingsRow
	OverdueClusters     []queries.ListOverdueClustersRow
	FailingDestinations []queries.ListFailingDestinationsRow
}

// ReadSnapshot reads a Snapshot. It sends no provider request.
func ReadSnapshot(ctx context.Context, pool *pgxpool.Pool) (s Snapshot, err error) {
	if s.Status, err = status.Read(ctx, pool); err != nil {
		return s, err
	}
	if s.Workers, err = queue.ReadWorkerStatus(ctx, pool); err != nil {
		return s, err
	}
	db := queries.New(pool)
	if s.PausedQueues, err = db.ListPausedQueues(ctx); err != nil {
		return s, fmt.Errorf("list the paused job queues: %w", err)
	}
	if s.FailingDestinations, err = db.ListFailingDestinations(ctx); err != nil {
		return s, fmt.Errorf("list the failing notification destinations: %w", err)
	}
	if s.RetiredQueries, err = db.ListRetiredQueriesWithAnchors(ctx); err != nil {
		return s, fmt.Errorf("list the retired queries: %w", err)
	}
	if s.OverdueClusters, err = db.ListOverdueClusters(ctx); err != nil {
		return s, fmt.Errorf("list the overdue clusters: %w", err)
	}
	if s.ConfigVersion == 0 {
		return s, nil
	}
	if s.FailedListings, err = countFailedListings(ctx, pool); err != nil {
		return s, fmt.Errorf("count the failed listings: %w", err)
	}
	return s, nil
}

func countFailedListings(ctx context.Context, pool *pgxpool.Pool) (rows []queries.CountFailedListingsRow, err error) {
	rules, err := coverage.ReadRules(ctx, pool)
	if err != nil {
		return nil, err
	}
	exceptions, err := rules.BuildExceptionExpression()
	if err != nil {
		return nil, err
	}
	err = postgres.RunReadOnlyTx(ctx, pool, func(db *queries.Queries) (err error) {
		rows, err = db.CountFailedListings(ctx, exceptions, maxFailedListings)
		return err
	})
	return rows, err
}

// Evaluate returns the result of every check, including those that pass.
func Evaluate(s Snapshot) []weirtype.HealthCheck {
	if s.ConfigVersion == 0 {
		return []weirtype.HealthCheck{newProblem("config", "no configuration has been published", "start `weir serve`, or run `weir config apply --config FILE`")}
	}
	results := slices.Concat([]weirtype.HealthCheck{newOK("config", fmt.Sprintf("version %d is published", s.ConfigVersion))},
		checkNodes(s),
		checkJobQueues(s),
		checkNotifications(s),
		checkClusters(s),
	)
	for _, source := range s.Sources {
		if source.State == weirtype.SourceDisabled {
			continue
		}
		results = append(results, setSource(source.Name, slices.Concat(
			checkPaused(source),
			checkCredentials(s, source),
			checkPasses(source),
			checkCooldown(s, source),
			checkListings(s, source),
			checkWebhook(s, source),
			checkFailedRows(s, source),
			checkRetiredBacklog(s, source),
		))...)
	}
	return append(results, checkScanners(s)...)
}

// ListProblems returns the results of [Evaluate] that are not OK: problems, then warnings.
func ListProblems(s Snapshot) []weirtype.HealthCheck {
	results := slices.DeleteFunc(Evaluate(s), func(result weirtype.HealthCheck) bool { return result.Status == weirtype.HealthOK })
	slices.SortStableFunc(results, func(a, b weirtype.HealthCheck) int { return cmp.Compare(a.Status, b.Status) }) // "problem" < "warning"
	return results
}

func newOK(check, detail string) weirtype.HealthCheck {
	return weirtype.HealthCheck{Check: check, Status: weirtype.HealthOK, Detail: detail}
}

func newWarning(check, detail, remedy string) weirtype.HealthCheck {
	return weirtype.HealthCheck{Check: check, Status: weirtype.HealthWarning, Detail: detail, Remedy: remedy}
}

func newProblem(check, detail, remedy string) weirtype.HealthCheck {
	return weirtype.HealthCheck{Check: check, Status: weirtype.HealthProblem, Detail: detail, Remedy: remedy}
}

func setSource(name string, results []weirtype.HealthCheck) []weirtype.HealthCheck {
	for i := range results {
		results[i].Source = name
	}
	return results
}
