package worker

import (
	"errors"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

const (
	minRetryDelay = 50 * time.Millisecond
	maxRetryDelay = 2 * time.Second
)

// backoff delays requests to a backend that is failing. The zero value means no delay.
type backoff struct {
	delay   time.Duration
	retryAt time.Time
}

// recordRequestResult updates the backoff. If err is permanent, it stops the worker and returns true.
func (l *loop) recordRequestResult(err error) (permanent bool) {
	if _, permanent = errors.AsType[*weirtype.InvalidError](err); permanent {
		l.stop(err)
		return true
	}
	switch {
	case err == nil && l.backoff.delay > 0:
		l.Logger.Info("the queue is reachable again")
		l.backoff = backoff{}
	case err != nil:
		if l.backoff.delay == 0 {
			l.Logger.Warn("cannot reach the queue; retrying", "error", err)
		}
		delay := min(max(2*l.backoff.delay, minRetryDelay), maxRetryDelay)
		l.backoff = backoff{delay: delay, retryAt: time.Now().Add(delay)}
	}
	return false
}
