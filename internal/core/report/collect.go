package report

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/queries"
)

const collectBatchSize = 200

// CollectGarbage deletes the reports whose collect_at has passed and that no result
// refers to, and then the blobs that no report refers to.
func (a *Archive) CollectGarbage(ctx context.Context) error {
	for _, collectBatch := range []func(context.Context) (int, error){a.collectReports, a.deleteOrphanBlobs} {
		for rowCount := collectBatchSize; rowCount == collectBatchSize; {
			var err error
			if rowCount, err = collectBatch(ctx); err != nil {
				return fmt.Errorf("collect unused reports: %w", err)
			}
		}
	}
	return nil
}

func (a *Archive) collectReports(ctx context.Context) (rowCount int, err error) {
	err = pgx.BeginFunc(ctx, a.pool, func(tx pgx.Tx) error {
		ids, err := queries.New(tx).LockReportsToCollect(ctx, collectBatchSize)
		if rowCount = len(ids); err != nil || rowCount == 0 {
			return err
		}
		return queries.New(tx).CollectReports(ctx, ids)
	})
	return rowCount, err
}

// deleteOrphanBlobs skips the remaining blobs of a store that has failed.
func (a *Archive) deleteOrphanBlobs(ctx context.Context) (rowCount int, err error) {
	orphans, err := queries.New(a.pool).LeaseOrphanBlobs(ctx, collectBatchSize)
	storeErrors := map[string]error{}
	for _, orphan := range orphans {
		if storeErrors[orphan.Store] == nil {
			storeErrors[orphan.Store] = a.deleteOrphanBlob(ctx, orphan)
			err = errors.Join(err, storeErrors[orphan.Store])
		}
	}
	return len(orphans), err
}

func (a *Archive) deleteOrphanBlob(ctx context.Context, orphan queries.LeaseOrphanBlobsRow) error {
	store, err := a.openStore(ctx, orphan.Store)
	if err != nil {
		return err
	}
	if err := store.Delete(ctx, orphan.BlobKey); err != nil {
		return err
	}
	return queries.New(a.pool).DeleteOrphanBlob(ctx, orphan.BlobKey)
}
