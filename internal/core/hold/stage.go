package hold

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/holdmanifest"
	"github.com/weirq/weir/queries"
)

// batchSize is how many entries are staged, fenced and moved by one statement.
const batchSize = 5000

// stageManifest copies a manifest into the open request id, and checks its hash and installation.
func stageManifest(ctx context.Context, pool *pgxpool.Pool, id int64, in *holdmanifest.Reader, hash string) error {
	s := stager{q: queries.New(pool), batch: queries.StageBatchParams{RequestID: id, Lease: stagingLease}}
	summary, err := in.Read(func(e holdmanifest.Entry) error { return s.add(ctx, e) })
	if err != nil {
		return err
	}
	if summary.Hash != hash {
		// The message omits the actual hash, so that the user must review the manifest to get it.
		return weirtype.Refusef(weirtype.WrongHash, "the manifest does not have the hash that was given, so it is not the one that was reviewed; review it with `weir policy show`")
	}
	installation, err := s.q.InstallationID(ctx)
	if err != nil {
		return fmt.Errorf("read the installation's id: %w", err)
	}
	if summary.Installation != installation {
		return weirtype.Refusef(weirtype.OtherInstallation, "the manifest was planned on another installation (%s; this is %s); check the database or server URL, or plan again here",
			summary.Installation, installation)
	}
	return s.flush(ctx)
}

func queueRequest(ctx context.Context, pool *pgxpool.Pool, dispatcher Dispatcher, id int64) error {
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if err := checkStaging(queries.New(tx).QueueRequest(ctx, runLease, id)); err != nil || dispatcher == nil {
			return err
		}
		return dispatcher.DispatchTx(ctx, tx, id)
	})
}

type stager struct {
	q     *queries.Queries
	batch queries.StageBatchParams
}

func (s *stager) add(ctx context.Context, e holdmanifest.Entry) error {
	b := &s.batch
	b.Ids, b.Kinds, b.Statuses = append(b.Ids, e.ID), append(b.Kinds, e.Kind), append(b.Statuses, e.Status)
	b.Versions, b.Queries, b.Events = append(b.Versions, e.UpdatedAt), append(b.Queries, e.Query), append(b.Events, e.Event)
	if len(b.Ids) < batchSize {
		return nil
	}
	return s.flush(ctx)
}

func (s *stager) flush(ctx context.Context) error {
	full := s.batch
	if len(full.Ids) == 0 {
		return nil
	}
	s.batch = queries.StageBatchParams{RequestID: full.RequestID, Lease: full.Lease}
	return checkStaging(s.q.StageBatch(ctx, full))
}

func checkStaging(rowCount int64, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("stage the manifest: %w", err)
	case rowCount == 0:
		return newInterruption("no batch of the manifest arrived for " + stagingLease.String())
	}
	return nil
}
