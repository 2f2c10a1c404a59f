package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

const (
	// sweepTimeLimit bounds each resumable task of one sweep.
	sweepTimeLimit = 400 * time.Millisecond

	activityRetention = 30 * 24 * time.Hour
)

// Sweep is the queue's part of the tick: it settles expired leases, requeues rows
// that are due a refresh or rescan, continues a backfill and compacts the counts. It
// takes about a second at most, and any number of nodes may run it concurrently.
func Sweep(ctx context.Context, pool *pgxpool.Pool) error {
	expireErr := ExpireLeases(ctx, pool)
	revisitErr := requeueDueRevisits(ctx, pool, time.Now().Add(sweepTimeLimit))
	_, backfillErr := backfill(ctx, pool, time.Now().Add(sweepTimeLimit))
	if errors.Is(backfillErr, errBusy) {
		backfillErr = nil
	}
	return errors.Join(expireErr, revisitErr, backfillErr, compactCounts(ctx, pool))
}

// ExpireLeases settles every expired lease, whatever the state of its source.
func ExpireLeases(ctx context.Context, pool *pgxpool.Pool) error {
	if err := expireLeasesOfKind(ctx, pool, true); err != nil {
		return err
	}
	return expireLeasesOfKind(ctx, pool, false)
}

func expireLeasesOfKind(ctx context.Context, pool *pgxpool.Pool, anchors bool) error {
	for {
		expiredCount, err := queries.New(pool).ExpireLeases(ctx, anchors, weirtype.MaxBatch)
		if err != nil {
			return fmt.Errorf("expire leases: %w", err)
		}
		if expiredCount < weirtype.MaxBatch {
			return nil
		}
	}
}

func compactCounts(ctx context.Context, pool *pgxpool.Pool) error {
	if err := queries.New(pool).CompactCounts(ctx); err != nil {
		return fmt.Errorf("compact the counts: %w", err)
	}
	return nil
}

// Prune deletes old activity and timed-out workers. Only [PruneResults] deletes results.
func Prune(ctx context.Context, pool *pgxpool.Pool) error {
	db := queries.New(pool)
	if err := db.PruneActivity(ctx, activityRetention); err != nil {
		return fmt.Errorf("prune activity: %w", err)
	}
	if err := db.PruneWorkers(ctx, workerTimeout); err != nil {
		return fmt.Errorf("prune workers: %w", err)
	}
	return nil
}
