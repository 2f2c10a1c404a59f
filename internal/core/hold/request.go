package hold

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/lease"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// The final states of a request, besides weirtype.Applied and weirtype.Duplicate.
const (
	stateRefused     = "refused"
	stateInterrupted = "interrupted"
)

const (
	// stagingLease is how long the next batch of a manifest may take to arrive.
	stagingLease = 10 * time.Minute
	// runLease is how long a request waits for a worker to start or to renew it.
	runLease         = 30 * time.Second
	requestRetention = 7 * 24 * time.Hour
	cleanupTimeout   = 10 * time.Second
	maxActorBytes    = 512
)

const (
	causeCancelled    = "cancelled"
	causeLeaseExpired = "its lease expired: the worker died, the job was cancelled, or River's policy queue is paused"
)

func newInterruption(cause string) *weirtype.Refusal {
	return weirtype.Refusef(weirtype.Interrupted, "the apply was interrupted (%s); apply the manifest again", cause)
}

// RunRequest runs a queued request and records its outcome. It does nothing in any other
// state, so a replay is harmless. An error other than a [*weirtype.Refusal] is not redacted.
func RunRequest(ctx context.Context, pool *pgxpool.Pool, id int64, progress weirtype.ProgressFunc) error {
	request, err := queries.New(pool).StartRequest(ctx, runLease, id)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err == nil {
		err = commitTransition(ctx, pool, request, progress)
	}
	if err == nil {
		return nil
	}
	refusal, refused := errors.AsType[*weirtype.Refusal](err)
	if !refused {
		refusal = newInterruption(provider.Redact(err).Error())
	}
	// If this fails too, the lease expires. If the commit succeeded, this changes nothing.
	_ = refuseRequest(ctx, pool, id, refusal)
	return fmt.Errorf("apply request %d: %w", id, err)
}

func commitTransition(ctx context.Context, pool *pgxpool.Pool, request queries.WeirPolicyRequest, progress weirtype.ProgressFunc) error {
	leaseCtx, stopRenewal := lease.Keep(ctx, runLease, func(ctx context.Context) error {
		rowCount, err := queries.New(pool).RenewRequest(ctx, runLease, request.ID)
		return lease.Fenced("renew the apply request", rowCount, err)
	})
	defer stopRenewal()

	// Each statement must see what was committed before it, whatever the database's default is.
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		t := transition{tx: tx, q: queries.New(tx), request: request, progress: progress}
		result, err := t.run(leaseCtx)
		if err != nil {
			return err
		}
		stopRenewal()
		rowCount, err := t.q.EndRequest(ctx, result, nil, request.ID)
		return lease.Fenced("end the apply request", rowCount, err)
	})
}

// Sweep interrupts requests whose lease has expired, and deletes the staged batches of
// finished ones. Nodes run it periodically, and every apply runs it too.
func Sweep(ctx context.Context, db queries.DBTX) error {
	q := queries.New(db)
	if err := q.InterruptExpiredRequests(ctx); err != nil {
		return fmt.Errorf("interrupt expired apply requests: %w", err)
	}
	if err := q.DropFinishedBatches(ctx); err != nil {
		return fmt.Errorf("drop staged manifests: %w", err)
	}
	if err := q.PruneRequests(ctx, requestRetention); err != nil {
		return fmt.Errorf("prune apply requests: %w", err)
	}
	return nil
}

// cancelRequest interrupts a request that has not ended. If it fails, a later Sweep does so.
func cancelRequest(ctx context.Context, pool *pgxpool.Pool, id int64) {
	ctx, cancel := newCleanupContext(ctx)
	defer cancel()
	if refuseRequest(ctx, pool, id, newInterruption(causeCancelled)) == nil {
		_ = Sweep(ctx, pool)
	}
}

// refuseRequest ends a request that has not ended yet, even if ctx is cancelled.
func refuseRequest(ctx context.Context, db queries.DBTX, id int64, refusal *weirtype.Refusal) error {
	ctx, cancel := newCleanupContext(ctx)
	defer cancel()
	state := stateRefused
	if refusal.Cause == weirtype.Interrupted {
		state = stateInterrupted
	}
	document, err := json.Marshal(refusal)
	if err == nil {
		_, err = queries.New(db).EndRequest(ctx, state, document, id)
	}
	if err != nil {
		return fmt.Errorf("end apply request %d: %w", id, err)
	}
	return nil
}

func newCleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}
