package worker

import (
	"context"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

const (
	// maxRequests exchanges overlap, so that one runs while another waits for its commit.
	maxRequests  = 4
	maxBatchSize = 1000
	// fetchCooldown is how long a fetch waits for more slots to become free.
	fetchCooldown = time.Millisecond
	// minFetchSize is the batch size below which a request costs much more than its rows.
	minFetchSize = 16

	pollWait     = 20 * time.Second
	minDrainWait = 5 * time.Millisecond
	maxDrainWait = 250 * time.Millisecond
)

// fetcher is the state of the fetch loop, which claims a job for each free slot: with
// non-blocking requests while they return full batches, and otherwise with one long poll.
type fetcher struct {
	// requestedCount is the number of claims that requests in flight may return.
	requestedCount int
	lastBatchFull  bool
	lastClaimAt    time.Time
	polling        bool
	prefetch       prefetchWindow
}

// prefetchWindow limits prefetching to the number of jobs that succeeded in the
// previous tick, so that a worker holds no claim that it will not start soon.
type prefetchWindow struct{ size, successCount int }

func (w *prefetchWindow) advance() { w.size, w.successCount = w.successCount, 0 }

// getCapacity returns the maximum number of active jobs.
func (l *loop) getCapacity() int {
	if l.isStopping() || l.breaker.open {
		return 0
	}
	return max(l.Concurrency, min(l.Concurrency+l.Prefetch, l.fetcher.prefetch.size))
}

// countFreeSlots returns how many more claims may be requested. Pending
// acknowledgements beyond one batch occupy slots, which bounds the leases held.
func (l *loop) countFreeSlots() int {
	overflowCount := max(0, len(l.completer.pending)-maxBatchSize)
	return max(0, l.getCapacity()-l.activeCount-l.fetcher.requestedCount-overflowCount)
}

// dispatchRequests starts the requests that are due. It returns the delay after which
// to call it again, or 0 if only an event can make another request due.
func (l *loop) dispatchRequests() time.Duration {
	if delay := time.Until(l.backoff.retryAt); delay > 0 {
		return delay
	}
	batchSize := min(max(l.getCapacity()/2, min(l.Concurrency, minFetchSize)), maxBatchSize)
	for l.requestCount < maxRequests {
		limit := min(l.countFreeSlots(), batchSize)
		flushDelay := l.getFlushDelay()
		switch {
		case len(l.completer.pending) > 0 && flushDelay <= 0:
			l.startExchange(l.completer.takeBatch(), limit)
		case limit == 0 || (limit < batchSize && l.activeCount > l.Concurrency):
			return flushDelay
		case !l.fetcher.lastBatchFull:
			l.startPoll(min(l.countFreeSlots(), maxBatchSize))
			return flushDelay
		case limit == batchSize || l.activeCount == 0 || time.Since(l.fetcher.lastClaimAt) >= fetchCooldown:
			l.startExchange(nil, limit)
		default:
			return fetchCooldown
		}
	}
	return 0
}

// startExchange acknowledges batch and claims up to limit jobs, in one commit.
func (l *loop) startExchange(batch []*Job, limit int) {
	l.requestCount++
	l.fetcher.requestedCount += limit
	l.startRequest(l.requestCtx, requestTimeout, func(ctx context.Context) func() {
		acks := make([]weirtype.Ack, len(batch))
		for i, job := range batch {
			acks[i] = job.ack
		}
		var (
			receipt weirtype.Receipt
			claims  []weirtype.Claim
			err     error
		)
		if limit == 0 {
			receipt, err = l.backend.Complete(ctx, acks)
		} else {
			receipt, claims, err = l.backend.Exchange(ctx, acks, l.newClaimRequest(limit, 0))
		}
		jobs := l.prepareJobs(claims)
		return func() {
			l.requestCount--
			l.receiveJobs(jobs, limit)
			if permanent := l.recordRequestResult(err); err != nil {
				l.retryBatch(batch, permanent && limit == 0)
			} else {
				l.confirmBatch(batch, receipt)
			}
		}
	})
}

// startPoll waits for up to limit claims, unless a poll is in flight.
func (l *loop) startPoll(limit int) {
	if l.fetcher.polling {
		return
	}
	l.fetcher.polling = true
	l.fetcher.requestedCount += limit
	idle := l.activeCount+len(l.completer.pending)+l.requestCount == 0
	checkDrained := l.Drain && idle && time.Now().After(l.completer.contentRetryAt)
	wait := pollWait
	switch {
	case l.Drain: // a drain ends only between two polls
		wait = min(max(time.Since(l.fetcher.lastClaimAt), minDrainWait), maxDrainWait)
	case l.CircuitBreaker && len(l.jobs) > 0: // an empty response resolves pending failures
		wait = pendingFailureWait
	}

	l.startRequest(l.fetchCtx, pollWait+requestTimeout, func(ctx context.Context) func() {
		claims, drained, err := l.pollClaims(ctx, limit, wait, checkDrained)
		jobs := l.prepareJobs(claims)
		return func() {
			l.fetcher.polling = false
			l.receiveJobs(jobs, limit)
			if l.isStopping() {
				return
			}
			l.recordRequestResult(err)
			if drained && len(l.jobs) == 0 {
				l.stop(nil)
			} else if err == nil && idle && l.activeCount == 0 && len(claims) == 0 {
				l.resolveFailuresOnEmptyQueue()
			}
		}
	})
}

// pollClaims waits for claims. With checkDrained, it first checks whether any work remains.
func (l *loop) pollClaims(ctx context.Context, limit int, wait time.Duration, checkDrained bool) (claims []weirtype.Claim, drained bool, err error) {
	if checkDrained {
		if claims, err = l.backend.Claim(ctx, l.newClaimRequest(limit, 0)); err != nil || len(claims) > 0 {
			return claims, false, err
		}
		if remaining, err := l.backend.GetRemainingWork(ctx, l.Scanner, l.Sources); err != nil || !remaining.Outstanding {
			return nil, err == nil, err
		}
	}
	claims, err = l.backend.Claim(ctx, l.newClaimRequest(limit, wait))
	return claims, false, err
}

// receiveJobs starts the jobs that a request for limit claims returned.
func (l *loop) receiveJobs(jobs []*Job, limit int) {
	if l.fetcher.requestedCount -= limit; limit > 0 {
		l.fetcher.lastBatchFull = len(jobs) == limit
	}
	if len(jobs) > 0 {
		l.fetcher.lastClaimAt = time.Now()
	}
	l.startJobs(jobs...)
}

func (l *loop) newClaimRequest(limit int, wait time.Duration) weirtype.ClaimRequest {
	return weirtype.ClaimRequest{Scanner: l.Scanner, Sources: l.Sources, Owner: l.Owner, Limit: limit, Lease: l.Lease, Wait: wait}
}
