package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// Handler scans one target. Its context ends when the lease is lost or the worker
// stops. The result, which may be nil, is stored as JSON whatever the outcome. A nil
// error means done; an error or a panic means retry, unless it comes from Fail,
// Release or Stop.
type Handler func(ctx context.Context, job *Job) (result any, err error)

// Job is a claim that is passed to a Handler.
type Job struct {
	weirtype.Claim
	// Probe means that the circuit breaker is testing the scanner on this target.
	// The job has no Token, and its result is discarded.
	Probe bool

	loop   *loop
	ctx    context.Context
	cancel context.CancelCauseFunc

	// The loop owns renewedAt. The handler's goroutine owns the other fields until it returns.
	renewedAt   time.Time
	ack         weirtype.Ack
	err         error
	shared      bool
	contentBusy bool
	reserved    bool
	// isLeasedProbe marks a claim that the open circuit breaker made.
	isLeasedProbe bool
	// transferErr is the first error of a report upload or input download. It applies even if the handler ignores it.
	transferErr error
}

// Reserve keeps the right to deliver this job's result for d, from any process
// that has its ID and Token. The worker then stops renewing the claim.
func (j *Job) Reserve(ctx context.Context, d time.Duration) error {
	if j.Probe {
		return nil
	}
	receipt, err := j.loop.backend.Reserve(ctx, []weirtype.Lease{j.Lease}, d)
	if err != nil {
		return err
	}
	if j.reserved = len(receipt.Accepted) == 1; !j.reserved {
		return weirtype.ErrLeaseLost
	}
	return nil
}

// outcomeError is a handler's error that asks for something other than a retry.
type outcomeError struct {
	cause       error
	outcome     weirtype.Outcome
	delay       time.Duration
	stopsWorker bool
}

func (e *outcomeError) Error() string {
	if e.cause == nil {
		return string(e.outcome)
	}
	return e.cause.Error()
}

func (e *outcomeError) Unwrap() error { return e.cause }

// Fail marks the target failed without further attempts.
func Fail(cause error) error { return &outcomeError{cause: cause, outcome: weirtype.Failed} }

// Release returns the target to the queue for d, with attempts unchanged.
func Release(d time.Duration) error {
	return &outcomeError{outcome: weirtype.Released, delay: min(max(d, 0), weirtype.MaxLease)}
}

// Stop releases the target and makes the worker return cause.
func Stop(cause error) error {
	return &outcomeError{cause: cause, outcome: weirtype.Released, stopsWorker: true}
}

// run calls the handler and sets the acknowledgement.
func (j *Job) run(handler Handler) {
	if j.ctx.Err() != nil {
		j.ack.Outcome = weirtype.Released
		return
	}
	result, err := j.callHandler(handler)

	encoded, encodeErr := encodeResult(result)
	if _, isStoreFault := errors.AsType[*outcomeError](j.transferErr); isStoreFault {
		err = j.transferErr // however the handler wrapped it
	}
	err = cmp.Or(err, j.transferErr, encodeErr)
	j.err = err
	requested, isRequested := errors.AsType[*outcomeError](err)
	switch {
	case err == nil:
		j.ack.Outcome = weirtype.Done
	case isRequested:
		j.ack.Outcome, j.ack.Delay = requested.outcome, requested.delay
	case j.ctx.Err() != nil:
		j.ack.Outcome = weirtype.Released // cancellation is not a failure of the target
	default:
		j.ack.Outcome = weirtype.Retry
	}
	if j.ack.Result = encoded; encoded == nil && err != nil && j.ack.Outcome != weirtype.Released {
		j.ack.Result, _ = json.Marshal(map[string]string{"error": fmt.Sprintf("%.2000s", err)})
	}
}

func (j *Job) callHandler(handler Handler) (result any, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the handler panicked: %v", p)
		}
	}()
	return handler(j.ctx, j)
}

func encodeResult(result any) (json.RawMessage, error) {
	if result == nil {
		return nil, nil
	}
	encoded, err := json.Marshal(result)
	if err == nil {
		err = weirtype.CheckResult(encoded)
	}
	if err != nil {
		return nil, fmt.Errorf("store the result: %w", err)
	}
	return encoded, nil
}
