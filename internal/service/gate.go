package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/gate"
)

const (
	// gateProgressInterval is the duration of each request of [RunGate].
	gateProgressInterval = time.Second
	// gateCancelTimeout bounds the request that ends the pins of an interrupted gate.
	gateCancelTimeout = 2 * time.Second
)

type gateBackend interface {
	PollGate(ctx context.Context, poll weirtype.GatePoll) (weirtype.GateResult, error)
}

// PollGate starts or resumes a gate, and waits up to poll.Wait for its result. That is all
// that the role ci can read: the lines and failing findings of the references it names.
func (s *Service) PollGate(ctx context.Context, poll weirtype.GatePoll) (result weirtype.GateResult, err error) {
	scope, err := s.authorizeScope(ctx, weirtype.RoleCI)
	if err = cmp.Or(err, poll.Validate()); err != nil {
		return result, err
	}
	if poll.Wait < 0 || poll.Wait > weirtype.ToSeconds(weirtype.MaxWait) {
		return result, weirtype.Invalidf("the wait must be from 0 to %v, got %v seconds", weirtype.MaxWait, poll.Wait)
	}
	if len(poll.Scanners) == 0 {
		poll.Scanners = scope.Scanners
	}
	for _, scanner := range poll.Scanners {
		if err := restrictName("scanner", &scanner, scope.Scanners); err != nil {
			return result, err
		}
	}
	if err := restrictName("source", &poll.Source, scope.Sources); err != nil {
		return result, err
	}
	targets, err := s.enqueuer.RouteTargets(ctx, poll.Source, poll.References)
	if err != nil {
		return result, err
	}
	return gate.Poll(ctx, s.pool, poll, targets)
}

// RunGate polls backend until the gate has a final result, and passes each earlier result
// to onProgress. Once the gate has started, it retries transient errors until the timeout.
func RunGate(ctx context.Context, backend Backend, request weirtype.GateRequest, onProgress func(weirtype.GateResult)) (weirtype.GateResult, error) {
	poll := weirtype.GatePoll{GateRequest: request, Wait: weirtype.ToSeconds(gateProgressInterval)}
	retryDeadline := time.Now().Add(cmp.Or(request.Timeout.Duration(), weirtype.DefaultGateTimeout))
	for {
		// A request that is cancelled could lose the resume value, which cancelGate needs.
		requestCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), weirtype.MaxWait)
		stop := context.AfterFunc(ctx, func() { time.AfterFunc(gateCancelTimeout, cancel) })
		result, err := backend.PollGate(requestCtx, poll)
		stop()
		cancel()
		_, isInvalid := errors.AsType[*weirtype.InvalidError](err)
		switch {
		case err == nil && result.Result != weirtype.GateWaiting:
			return result, nil
		case err == nil:
			poll.Resume = result.Resume
			onProgress(result)
		case isInvalid || errors.Is(err, weirtype.ErrUnauthenticated) || poll.Resume == "" || time.Now().After(retryDeadline):
			return weirtype.GateResult{}, err
		default:
			time.Sleep(gateProgressInterval)
		}
		if ctx.Err() != nil {
			cancelGate(ctx, backend, poll)
			return weirtype.GateResult{}, ctx.Err()
		}
	}
}

// cancelGate ends a gate's pins by resuming it with a timeout that has passed. If that
// fails, they expire after the original timeout.
func cancelGate(ctx context.Context, backend Backend, poll weirtype.GatePoll) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gateCancelTimeout)
	defer cancel()
	poll.Timeout = weirtype.ToSeconds(time.Millisecond)
	_, _ = backend.PollGate(ctx, poll)
}
