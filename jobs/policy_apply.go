package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/hold"
	"github.com/weirq/weir/internal/provider"
)

// applyTimeout is well above what the largest manifest takes.
const applyTimeout = 6 * time.Hour

// applyArgs are the arguments of the job that applies one staged manifest.
type applyArgs struct {
	RequestID int64 `json:"request_id,string"`
}

func (applyArgs) Kind() string { return "policy_apply" }

func (applyArgs) InsertOpts() river.InsertOpts { return newSingleAttemptOpts(QueuePolicy) }

// ApplyDispatcher implements [hold.Dispatcher].
type ApplyDispatcher struct{ Client *Client }

// DispatchTx inserts the policy_apply job of a request.
func (d ApplyDispatcher) DispatchTx(ctx context.Context, tx pgx.Tx, requestID int64) error {
	if _, err := d.Client.InsertTx(ctx, tx, applyArgs{RequestID: requestID}, nil); err != nil {
		return fmt.Errorf("insert the policy_apply job: %w", err)
	}
	return nil
}

func (r *Runner) addPolicyApply() {
	r.addWorker(applyTimeout, func(ctx context.Context, job *river.Job[applyArgs]) error {
		err := hold.RunRequest(ctx, r.pool, job.Args.RequestID, nil)
		if refusal, ok := errors.AsType[*weirtype.Refusal](err); ok {
			return provider.RedactedError("refused: " + refusal.Cause)
		}
		return err
	})
}
