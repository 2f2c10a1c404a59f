// Package enqueue adds the targets that a user names: it parses each one, selects its
// source and calls the SQL function weir.enqueue. That function and the view
// weir.enqueue_sources are all that [Enqueuer.EnqueueTx] needs privileges on.
package enqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/queries"
)

// routerCacheTTL is how long a router is reused before the sources are read again.
const routerCacheTTL = time.Second

// Enqueuer adds targets. It is safe for concurrent use.
type Enqueuer struct {
	pool         *pgxpool.Pool
	cachedRouter atomic.Pointer[router]
}

// New returns an Enqueuer on pool.
func New(pool *pgxpool.Pool) *Enqueuer { return &Enqueuer{pool: pool} }

// Enqueue adds references, or an external source's targets: all of them or none. A
// repository or tag becomes an anchor. A digest is pinned and gets a row per image and
// scanner. Waiting rows are raised to options.Priority, and a tag is resolved again.
func (e *Enqueuer) Enqueue(ctx context.Context, targets []string, options weirtype.EnqueueOptions) (weirtype.Enqueued, error) {
	routed, summary, err := e.routeTargets(ctx, e.pool, targets, options)
	if err != nil {
		return weirtype.Enqueued{}, err
	}
	var result weirtype.Enqueued
	if getBatchSize(routed) == len(routed) { // one statement needs no transaction
		result, err = enqueueBatches(ctx, e.pool, routed, options)
	} else {
		err = pgx.BeginFunc(ctx, e.pool, func(tx pgx.Tx) (err error) {
			result, err = enqueueBatches(ctx, tx, routed, options)
			return err
		})
	}
	if err != nil {
		return weirtype.Enqueued{}, err
	}
	return summary.Add(result), nil
}

// EnqueueTx is Enqueue inside the caller's transaction. An invalid target leaves tx usable.
func (e *Enqueuer) EnqueueTx(ctx context.Context, tx pgx.Tx, targets []string, options weirtype.EnqueueOptions) (weirtype.Enqueued, error) {
	var result weirtype.Enqueued
	routed, summary, err := e.routeTargets(ctx, tx, targets, options)
	if err == nil {
		result, err = enqueueBatches(ctx, tx, routed, options)
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == pgerrcode.InsufficientPrivilege {
		return weirtype.Enqueued{}, fmt.Errorf("%w; the owner of the schema weir can allow this role to enqueue with weir.grant_enqueue", err)
	} else if err != nil {
		return weirtype.Enqueued{}, err
	}
	return summary.Add(result), nil
}

// routeTargets returns the distinct targets in admission order, and their excluded count
// and warning. It reads the sources again before it reports an error or a warning.
func (e *Enqueuer) routeTargets(ctx context.Context, db queries.DBTX, targets []string, options weirtype.EnqueueOptions) ([]queries.StagedTarget, weirtype.Enqueued, error) {
	if err := checkOptions(options); err != nil {
		return nil, weirtype.Enqueued{}, err
	}
	if cached := e.cachedRouter.Load(); cached != nil && time.Since(cached.loadedAt) < routerCacheTTL {
		if routed, summary, err := routeSorted(cached, targets, options); err == nil && summary.Warning == "" {
			return routed, summary, nil
		}
	}
	router, err := loadRouter(ctx, db)
	if err != nil {
		return nil, weirtype.Enqueued{}, err
	}
	e.cachedRouter.Store(router)
	return routeSorted(router, targets, options)
}

func routeSorted(router *router, targets []string, options weirtype.EnqueueOptions) ([]queries.StagedTarget, weirtype.Enqueued, error) {
	source, err := router.findSource(options.Source)
	if err != nil {
		return nil, weirtype.Enqueued{}, err
	}
	routed := make([]queries.StagedTarget, 0, len(targets))
	collector := newTargetCollector(router)
	for i, text := range targets {
		target, err := router.routeTarget(source, text)
		if err != nil {
			return nil, weirtype.Enqueued{}, weirtype.Invalidf("target %d: %v", i+1, err)
		}
		if collector.acceptTarget(target) {
			routed = append(routed, target)
		}
	}
	slices.SortFunc(routed, func(a, b queries.StagedTarget) int {
		return cmp.Or(strings.Compare(a.Source, b.Source), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Target, b.Target))
	})
	return slices.Compact(routed), collector.summarize(options.Query), nil
}

// getBatchSize returns how many leading targets share a source and a kind, up to MaxBatch.
func getBatchSize(sorted []queries.StagedTarget) int {
	size := 0
	for size < min(len(sorted), weirtype.MaxBatch) && sorted[size].Source == sorted[0].Source && sorted[size].Kind == sorted[0].Kind {
		size++
	}
	return size
}

// enqueueBatches executes one statement per batch of sorted targets.
func enqueueBatches(ctx context.Context, db queries.DBTX, sorted []queries.StagedTarget, options weirtype.EnqueueOptions) (weirtype.Enqueued, error) {
	var total weirtype.Enqueued
	for len(sorted) > 0 {
		params := queries.EnqueueParams{
			Source: sorted[0].Source, Kind: sorted[0].Kind, Query: options.Query, Priority: int32(options.Priority),
			Targets: make([]string, getBatchSize(sorted)),
		}
		for i := range params.Targets {
			params.Targets[i] = sorted[i].Target
		}
		sorted = sorted[len(params.Targets):]

		row, err := queries.New(db).Enqueue(ctx, params)
		if errors.Is(err, pgx.ErrNoRows) {
			return weirtype.Enqueued{}, fmt.Errorf("enqueue targets: source %s was removed from the config", params.Source)
		} else if err != nil {
			return weirtype.Enqueued{}, fmt.Errorf("enqueue targets: %w", err)
		}
		total = total.Add(weirtype.Enqueued{New: row.Added, Existing: row.Total - row.Added - row.Cold, Cold: row.Cold, Raised: row.Raised})
	}
	return total, nil
}

func checkOptions(options weirtype.EnqueueOptions) error {
	if options.Priority < -weirtype.MaxPriority || options.Priority > weirtype.MaxPriority {
		return weirtype.Invalidf("the priority is %d; it must be from %d to %d", options.Priority, -weirtype.MaxPriority, weirtype.MaxPriority)
	}
	if err := ref.CheckQuery(options.Query); err != nil {
		return weirtype.Invalidf("%v", err)
	}
	return nil
}
