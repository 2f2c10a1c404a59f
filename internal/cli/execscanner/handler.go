package execscanner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/weirq/weir/internal/worker"
)

// NewHandler returns a handler that calls runner for each job and records the result in
// journal. When abort ends, running commands are terminated and their claims released.
//
// Only a failure of the scan itself counts as an attempt. A command that does not
// start, or output that cannot be saved, stops the worker instead.
func NewHandler(abort context.Context, runner *Runner, journal *Journal) worker.Handler {
	return func(ctx context.Context, job *worker.Job) (any, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(abort, cancel)()

		if err := journal.waitForWrite(); err != nil {
			return nil, worker.Stop(err)
		}
		result, err := runner.Run(ctx, Job{Claim: job.Claim, DiscardOutput: job.Probe, SaveInput: job.SaveInput, StoreReport: job.WriteReport})
		switch {
		case err == nil:
		case errors.Is(err, ErrFailed):
			if tail := strings.ToValidUTF8(takeLast(result.StderrTail, errorTailBytes), ""); tail != "" {
				if len(result.StderrTail) > errorTailBytes {
					tail = "..." + tail
				}
				err = fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(tail), " "))
			}
		case errors.Is(err, ErrTarget):
			return nil, worker.Fail(err)
		case errors.Is(err, ErrStart), errors.Is(err, ErrOutput):
			return nil, worker.Stop(err)
		default: // an error of job.SaveInput or job.WriteReport takes precedence
			return nil, worker.Release(0)
		}
		if !job.Probe {
			journal.recordResult(job.Token, result)
		}
		return result, err
	}
}
