package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

var errBusy = errors.New("start backfill: lock_timeout exceeded: another transaction, such as an import, a policy apply or pg_dump, holds a conflicting lock; retry after it ends")

// backfill applies a new config to existing rows: digests get a row for an added
// scanner, and settled rows a refresh or rescan time. It resumes from a stored cursor
// and stops at the end of target_queue or, unless deadline is zero, after the first page
// that ends past deadline. It returns the number of rows added.
func backfill(ctx context.Context, pool *pgxpool.Pool, deadline time.Time) (added int64, err error) {
	db := queries.New(pool)
	for more := true; more; {
		state, err := db.GetBackfillState(ctx)
		switch {
		case err != nil:
			return added, fmt.Errorf("read the backfill's progress: %w", err)
		case state.Requested:
			err = startBackfill(ctx, pool)
		case state.AfterID < state.LastID:
			var pageCount int64
			pageCount, err = backfillPage(ctx, pool, state)
			added += pageCount
			more = deadline.IsZero() || time.Now().Before(deadline)
		default:
			return added, nil
		}
		if err != nil {
			return added, err
		}
	}
	return added, nil
}

func startBackfill(ctx context.Context, pool *pgxpool.Pool) error {
	err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		db := queries.New(tx)
		for _, step := range []func(context.Context) error{db.SetShortLockTimeout, db.LockScanners, db.LockLeases, db.StartBackfill} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == pgerrcode.LockNotAvailable {
		return errBusy
	} else if err != nil {
		return fmt.Errorf("start a backfill: %w", err)
	}
	return nil
}

// getBackfillPageEnd returns the last id of the page after state.AfterID. A page is a
// number of rows, not a range of ids, because ids can have large gaps.
func getBackfillPageEnd(ctx context.Context, db *queries.Queries, state queries.GetBackfillStateRow) (int64, error) {
	endID, err := db.GetIDRangeEnd(ctx, state.AfterID, weirtype.MaxBatch)
	if err != nil {
		return 0, fmt.Errorf("find the end of a backfill page: %w", err)
	}
	return min(cmp.Or(endID, state.LastID), state.LastID), nil
}

// backfillPage is idempotent, so it needs no transaction.
func backfillPage(ctx context.Context, pool *pgxpool.Pool, state queries.GetBackfillStateRow) (added int64, err error) {
	db, afterID := queries.New(pool), state.AfterID
	lastID, err := getBackfillPageEnd(ctx, db, state)
	if err != nil {
		return 0, err
	}
	groups, err := db.ListDigestsWithMissingRows(ctx, afterID, lastID)
	if err != nil {
		return 0, fmt.Errorf("find digests to backfill: %w", err)
	}
	for _, g := range groups {
		admitted, err := Admit(ctx, pool, Admission{
			Source: g.Source, Platform: g.Platform, Kind: KindDigest, Query: g.Query, Targets: g.Targets,
			Priority: int(g.Priority), HasTemporaryPriority: g.HasTemporaryPriority,
		})
		if err != nil {
			return added, err
		}
		added += admitted.New
	}
	if err := db.SyncChainedRows(ctx, afterID, lastID); err != nil {
		return added, fmt.Errorf("match chained scanners' rows to their inputs: %w", err)
	}
	if err := db.FillRevisits(ctx, afterID, lastID); err != nil {
		return added, fmt.Errorf("schedule refreshes and rescans: %w", err)
	}
	if err := db.AdvanceBackfill(ctx, lastID, state.Round); err != nil {
		return added, fmt.Errorf("save the backfill's progress: %w", err)
	}
	return added, nil
}

// countBackfillRows returns how many rows backfill would add.
func countBackfillRows(ctx context.Context, pool *pgxpool.Pool, maxTargetID int64) (int64, error) {
	db := queries.New(pool)
	state, err := db.GetBackfillState(ctx)
	if err != nil {
		return 0, fmt.Errorf("read the backfill's progress: %w", err)
	}
	if state.Requested {
		state.AfterID, state.LastID = 0, maxTargetID
	}
	var missingCount int64
	for state.AfterID < state.LastID {
		endID, err := getBackfillPageEnd(ctx, db, state)
		if err != nil {
			return 0, err
		}
		groups, err := db.ListDigestsWithMissingRows(ctx, state.AfterID, endID)
		if err != nil {
			return 0, fmt.Errorf("find digests to backfill: %w", err)
		}
		for _, g := range groups {
			missingCount += g.MissingCount
		}
		state.AfterID = endID
	}
	return missingCount, nil
}
