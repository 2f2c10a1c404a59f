package resolver

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider"
)

// notFoundRetryPeriod is how long a missing repository or tag is retried.
const notFoundRetryPeriod = 48 * time.Hour

// anchorOutcome is what an attempt writes when it ends.
type anchorOutcome struct {
	outcome weirtype.Outcome
	delay   time.Duration
	// failure is recorded in weir.listings. A release without one records nothing.
	failure *provider.Failure
	// checkpoint is where the next attempt starts, or nil for a new listing.
	checkpoint *checkpoint

	// isFinished means that every page and tag was requested.
	isFinished bool
	// isMissing means that the provider returned not_found for the repository or tag.
	isMissing bool
	// isNotRunnable means that only the outcome is written.
	isNotRunnable bool
	// retriesPush means that the provider does not show a pushed tag yet.
	retriesPush bool
	// pausesDispatch means that the source's other anchors would fail the same way.
	pausesDispatch bool
}

// classifyOutcome derives the outcome from the cause that ended the attempt, which is nil if it finished.
func (a *attempt) classifyOutcome(cause error) anchorOutcome {
	if o, ok := a.classifyPush(cause); ok {
		return o
	}
	if cause == nil {
		return a.classifyFinished()
	}
	o := anchorOutcome{outcome: weirtype.Released}
	if a.checkpoint.PageCount > 0 || a.isResumed {
		o.checkpoint = &a.checkpoint
	}
	switch {
	case errors.Is(cause, errNotRunnable):
		o.isNotRunnable = true
	case errors.Is(cause, errExcluded):
		o.outcome, o.isNotRunnable = weirtype.Done, true
	case errors.Is(cause, context.Canceled), errors.Is(cause, errYielded):
	case errors.Is(cause, context.DeadlineExceeded):
		return a.classifyFailure(o, &provider.Failure{Category: provider.Timeout})
	default:
		return a.classifyFailure(o, provider.AsFailure(cause))
	}
	return o
}

func (a *attempt) classifyFailure(o anchorOutcome, failure *provider.Failure) anchorOutcome {
	o.failure = failure
	switch category := failure.Category; {
	case category == provider.Cooldown && !a.hasProgressed():
		o.failure = nil
	case failure.Exhausted():
		// Dispatch reads a cooldown from the database.
		o.pausesDispatch = category != provider.Cooldown && category != provider.RateLimited
	case category == provider.InvalidName:
		o.outcome = weirtype.Failed
	case category == provider.NotFound:
		o.outcome, o.isMissing, o.checkpoint = weirtype.Retry, true, nil
		if a.state.IsUnlisted || a.state.IsTemporary {
			o.outcome = weirtype.Done // The repository or the pushed tag has been deleted.
		} else if a.state.Attempts > 0 && a.state.MissingDuration >= notFoundRetryPeriod {
			o.outcome = weirtype.Failed
		}
	case a.hasProgressed():
		// The backoff grows only while a listing makes no progress.
		o.delay = a.source.Retry.BackoffMin
	default:
		o.outcome = weirtype.Retry
		// The provider may have stopped accepting the cursor, and a page that keeps
		// failing must not prevent the refresh of the pages before it.
		if c := &a.checkpoint; !c.hasUnread() && (category == provider.BadReply || c.isExpired(a.state.Now)) {
			o.checkpoint = nil
		}
	}
	return o
}

func (a *attempt) classifyFinished() anchorOutcome {
	c := &a.checkpoint
	o := anchorOutcome{outcome: weirtype.Done, isFinished: true}
	switch {
	case a.isResumed && a.state.StaleBefore.After(c.StartedAt):
		// The anchor was enqueued between two attempts, so the earlier pages are stale.
		o.outcome = weirtype.Released
	case len(c.Failed) > 0:
		o.failure = &provider.Failure{Category: c.FailureCategory, Status: c.FailureStatus}
		o.outcome, o.checkpoint = weirtype.Retry, c.newRetry()
		// The backoff for one tag must not delay the refresh of the others.
		retry, refresh := a.source.Retry, a.source.Resolver.RefreshInterval
		backoffSeconds := min(math.Ldexp(retry.BackoffMin.Seconds(), int(a.state.Attempts)), retry.BackoffMax.Seconds())
		if refresh > 0 && backoffSeconds >= refresh.Seconds() {
			o.outcome, o.delay = weirtype.Released, refresh
		}
	}
	return o
}

func (a *attempt) hasProgressed() bool { return a.pageCount+a.readCount > 0 }
