package finding

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/queries"
)

// PruneDictionaries deletes and counts the packages and findings that nothing refers to.
func PruneDictionaries(ctx context.Context, pool *pgxpool.Pool) (int64, error) {
	packageCount, err := pruneDictionary(ctx, pool, (*queries.Queries).FindUnusedPackages, (*queries.Queries).DeleteUnusedPackages)
	if err == nil {
		err = queries.New(pool).AddDeletedPackages(ctx, packageCount)
	}
	if err != nil {
		return packageCount, err
	}
	findingCount, err := pruneDictionary(ctx, pool, (*queries.Queries).FindUnusedFindings, (*queries.Queries).DeleteUnusedFindings)
	return packageCount + findingCount, err
}

// ReindexPackagesIfDue rebuilds the GIN index of package ids once most of its keys are of
// deleted packages, since VACUUM never removes a GIN key. It blocks no reads or writes.
func ReindexPackagesIfDue(ctx context.Context, pool *pgxpool.Pool) error {
	deletedCount, err := queries.New(pool).ClaimPackageReindex(ctx)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	for _, statement := range []string{
		// An interrupted REINDEX leaves one of these invalid indexes.
		"DROP INDEX CONCURRENTLY IF EXISTS weir.report_indexes_by_package_ccnew",
		"DROP INDEX CONCURRENTLY IF EXISTS weir.report_indexes_by_package_ccold",
		"REINDEX INDEX CONCURRENTLY weir.report_indexes_by_package",
	} {
		if _, err := pool.Exec(ctx, statement); err != nil {
			// Restoring the count makes the next prune retry.
			return errors.Join(err, queries.New(pool).AddDeletedPackages(context.WithoutCancel(ctx), deletedCount))
		}
	}
	return nil
}

// pruneDictionary searches without the lock, so that indexers wait only for the deletions.
func pruneDictionary[Row queries.FindUnusedPackagesRow | queries.FindUnusedFindingsRow](ctx context.Context, pool *pgxpool.Pool,
	findUnused func(*queries.Queries, context.Context, int32) (Row, error),
	deleteUnused func(*queries.Queries, context.Context, []int32) (int64, error),
) (int64, error) {
	type batch struct {
		lastID       int32
		deletedCount int64
	}
	return postgres.RunBatches(func(previous batch) (batch, error) {
		row, err := findUnused(queries.New(pool), ctx, previous.lastID)
		found := queries.FindUnusedPackagesRow(row)
		current := batch{lastID: found.ID}
		if err != nil || len(found.UnusedIds) == 0 {
			return current, err
		}
		err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) (err error) {
			if err = queries.New(tx).LockDictionaryExclusively(ctx); err == nil {
				current.deletedCount, err = deleteUnused(queries.New(tx), ctx, found.UnusedIds)
			}
			return err
		})
		return current, err
	}, func(b batch) int64 { return b.deletedCount })
}
