package worker

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

const (
	tickInterval   = 250 * time.Millisecond
	requestTimeout = 30 * time.Second
	// shutdownTimeout bounds the wait for the backend after the grace period has
	// ended and the last handler has returned.
	shutdownTimeout = 3 * time.Second
)

// loop is the state of one Run. A single goroutine owns it; handlers and backend
// requests run in other goroutines and report through channels.
type loop struct {
	Options
	backend Backend

	// detachedCtx has the values of the caller's context, and is never cancelled.
	detachedCtx context.Context
	// requestCtx outlives the caller's context, so that claims are completed during shutdown.
	requestCtx context.Context
	// fetchCtx ends when shutdown starts.
	fetchCtx     context.Context
	stopFetching context.CancelFunc

	queued, finished chan *Job
	responses        chan func()

	// jobs holds every claim that has not ended.
	jobs map[*Job]struct{}
	// activeCount is the number of jobs that are queued for a handler or running.
	activeCount int
	// requestCount is the number of exchanges in flight.
	requestCount int
	renewing     bool

	fetcher   fetcher
	completer completer
	breaker   circuitBreaker
	backoff   backoff

	graceTimer <-chan time.Time
	graceEnded bool
	err        error
}

func runLoop(ctx context.Context, backend Backend, options Options, handler Handler) error {
	capacity := options.Concurrency + options.Prefetch + 1 // the extra slot is for a probe
	l := &loop{
		Options: options, backend: backend, detachedCtx: context.WithoutCancel(ctx), jobs: map[*Job]struct{}{},
		queued: make(chan *Job, capacity), finished: make(chan *Job, capacity), responses: make(chan func()),
	}
	var cancelRequests context.CancelFunc
	l.requestCtx, cancelRequests = context.WithCancel(l.detachedCtx)
	defer cancelRequests()
	l.fetchCtx, l.stopFetching = context.WithCancel(l.requestCtx)

	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer close(l.queued)
	for range options.Concurrency {
		handlers.Go(func() {
			for job := range l.queued {
				if l.isStopping() {
					job.cancel(nil)
				}
				job.run(handler)
				l.finished <- job
			}
		})
	}
	l.processEvents(ctx.Done())
	return l.err
}

func (l *loop) processEvents(interrupted <-chan struct{}) {
	ticker := time.NewTicker(min(l.Lease/6, tickInterval))
	defer ticker.Stop()
	dispatchTimer := time.NewTimer(time.Hour)
	defer dispatchTimer.Stop()
	var shutdownTimer <-chan time.Time

	for !l.isStopping() || len(l.jobs)+l.requestCount > 0 || l.fetcher.polling {
		if delay := l.dispatchRequests(); delay > 0 {
			dispatchTimer.Reset(delay)
		}
		if l.graceEnded && l.activeCount == 0 && shutdownTimer == nil {
			shutdownTimer = time.After(shutdownTimeout)
		}
		select {
		case job := <-l.finished:
			l.finishJob(job)
			for range len(l.finished) {
				l.finishJob(<-l.finished)
			}
		case handleResponse := <-l.responses:
			handleResponse()
		case <-dispatchTimer.C:
		case <-ticker.C:
			l.renewLeases()
			l.fetcher.prefetch.advance()
			l.startProbe()
		case <-interrupted:
			interrupted = nil
			l.stop(nil)
		case <-l.graceTimer:
			l.graceEnded = true
			for job := range l.jobs {
				job.cancel(nil)
			}
		case <-shutdownTimer:
			l.Logger.Warn("the queue did not respond during shutdown; unacknowledged leases will expire", "lease_count", len(l.jobs))
			for job := range l.jobs {
				l.removeJob(job, true)
			}
			return
		}
	}
}

// startRequest runs request in a new goroutine, and then the function that it returns in the loop's goroutine.
func (l *loop) startRequest(parent context.Context, timeout time.Duration, request func(context.Context) (handleResponse func())) {
	go func() {
		ctx, cancel := context.WithTimeout(parent, timeout)
		defer cancel()
		select {
		case l.responses <- request(ctx):
		case <-l.requestCtx.Done():
		}
	}()
}

func (l *loop) isStopping() bool { return l.fetchCtx.Err() != nil }

// stop ends fetching and starts the grace period. Run returns the first non-nil err.
func (l *loop) stop(err error) {
	l.err = cmp.Or(l.err, err)
	if !l.isStopping() {
		l.stopFetching()
		l.graceTimer = time.After(l.Grace)
		l.releaseFailures(0)
	}
}

func (l *loop) newJob(claim weirtype.Claim) *Job {
	job := &Job{Claim: claim, loop: l, ack: weirtype.Ack{Lease: claim.Lease}}
	job.ctx, job.cancel = context.WithCancelCause(l.detachedCtx)
	return job
}

// startJobs queues jobs for the handlers, except those that already have an outcome.
func (l *loop) startJobs(jobs ...*Job) {
	now := time.Now()
	for _, job := range jobs {
		job.renewedAt = now
		l.jobs[job] = struct{}{}
		if job.ack.Outcome != "" {
			l.completer.add(job)
			continue
		}
		l.activeCount++
		l.queued <- job
	}
}

// finishJob routes a job whose handler has returned.
func (l *loop) finishJob(job *Job) {
	l.activeCount--
	if outcome, ok := errors.AsType[*outcomeError](job.err); ok && outcome.stopsWorker {
		l.stop(outcome)
	}
	if job.ack.Outcome == weirtype.Done {
		l.fetcher.prefetch.successCount++
	}
	switch {
	case job.Probe:
		l.removeJob(job, false)
	case job.reserved:
		job.ack.Outcome = ""
		l.removeJob(job, false)
	case l.CircuitBreaker:
		l.recordOutcome(job)
	default:
		l.completer.add(job)
	}
	if job.Probe || job.isLeasedProbe {
		l.finishProbe(job)
	}
}

func (l *loop) removeJob(job *Job, rejected bool) {
	job.cancel(nil)
	delete(l.jobs, job)
	if job.Probe {
		return
	}
	if rejected {
		l.Logger.Warn("the lease was lost, so this outcome does not count", "id", job.ID, "outcome", job.ack.Outcome)
	}
	if l.OnSettled != nil {
		l.OnSettled(Settled{Claim: job.Claim, Outcome: job.ack.Outcome, Err: job.err, Shared: job.shared, Rejected: rejected})
	}
}
