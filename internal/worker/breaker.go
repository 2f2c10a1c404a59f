package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

const (
	// failureThreshold consecutive failures open the circuit breaker. Each successful
	// probe doubles the threshold, up to maxThresholdDoublings times, until a job succeeds.
	failureThreshold      = 5
	maxThresholdDoublings = 4
	// A round of probes tries up to scannedProbeCount previously scanned targets, then waiting ones.
	scannedProbeCount = 2
	probesPerRound    = 8
	minCooldown       = time.Second
	maxCooldown       = time.Minute
	// maxDrainRounds failed rounds end a drain.
	maxDrainRounds = 5
	// pendingFailureWait is how long an idle worker waits for a job that could resolve pending failures.
	pendingFailureWait = time.Second
)

// circuitBreaker distinguishes unscannable images from a broken scanner. It buffers
// failed jobs. A later success commits them, which increments their attempts. At the
// threshold it opens: fetching stops and the handler runs on probe targets. A successful
// probe commits the failures and closes it. After a round of failed probes they are
// released with attempts unchanged, and the next round follows a cooldown.
type circuitBreaker struct {
	open            bool
	pendingFailures []*Job
	lastFailure     error
	// isChained means that the last failed job had an input.
	isChained bool
	// lastSuccessID is the preferred probe target.
	lastSuccessID    int64
	passedProbeCount int

	probing          bool
	failedProbeIDs   []int64 // in the current round
	failedRoundCount int
	nextRoundAt      time.Time
}

// recordOutcome passes a finished job through the circuit breaker.
func (l *loop) recordOutcome(job *Job) {
	breaker := &l.breaker
	switch job.ack.Outcome {
	case weirtype.Done:
		l.closeBreaker(job.ID, 0)
		l.completer.add(job)
	case weirtype.Retry:
		breaker.pendingFailures, breaker.lastFailure = append(breaker.pendingFailures, job), job.err
		breaker.isChained = job.InputSHA256 != ""
		if l.isStopping() || breaker.failedRoundCount > 0 {
			l.releaseFailures(0)
		} else if len(breaker.pendingFailures) >= failureThreshold<<min(breaker.passedProbeCount, maxThresholdDoublings) {
			breaker.open = true
			l.startProbe()
		}
	default:
		l.completer.add(job)
	}
}

// resolveFailuresOnEmptyQueue handles pending failures that no later job can resolve.
func (l *loop) resolveFailuresOnEmptyQueue() {
	if len(l.breaker.pendingFailures) >= failureThreshold {
		l.breaker.open = true
		l.startProbe()
	} else if !l.breaker.open {
		l.completer.add(l.breaker.pendingFailures...)
		l.breaker.pendingFailures = nil
	}
}

// closeBreaker commits the pending failures, because the target successID was scanned.
func (l *loop) closeBreaker(successID int64, passedProbeCount int) {
	if l.breaker.failedRoundCount > 0 {
		l.Logger.Info("a scan succeeded; circuit breaker closed")
	}
	l.completer.add(l.breaker.pendingFailures...)
	l.breaker = circuitBreaker{lastSuccessID: successID, passedProbeCount: passedProbeCount, probing: l.breaker.probing}
}

// releaseFailures returns the pending failures to the queue with attempts unchanged.
func (l *loop) releaseFailures(delay time.Duration) {
	for _, job := range l.breaker.pendingFailures {
		job.ack.Outcome, job.ack.Delay = weirtype.Released, delay
	}
	l.completer.add(l.breaker.pendingFailures...)
	l.breaker.pendingFailures = nil
}

// startProbe requests a probe target if one is due. After an error or a rate limit, the next tick retries.
func (l *loop) startProbe() {
	breaker := &l.breaker
	if !breaker.open || breaker.probing || l.isStopping() || time.Now().Before(breaker.nextRoundAt) {
		return
	}
	breaker.probing = true
	if breaker.isChained {
		l.claimProbe()
		return
	}
	request := weirtype.ProbeRequest{
		Scanner: l.Scanner, Sources: l.Sources, Owner: l.Owner, PreferredID: breaker.lastSuccessID,
		PreferScanned: len(breaker.failedProbeIDs) < scannedProbeCount,
	}
	for _, job := range breaker.pendingFailures {
		request.FailedIDs = append(request.FailedIDs, job.ID)
	}
	request.FailedIDs = append(request.FailedIDs[:min(len(request.FailedIDs), maxBatchSize)], breaker.failedProbeIDs...)

	l.startRequest(l.fetchCtx, requestTimeout, func(ctx context.Context) func() {
		probe, err := l.backend.SelectProbe(ctx, request)
		return func() {
			breaker.probing = false
			if l.isStopping() || l.recordRequestResult(err) || err != nil || probe.RateLimited || !breaker.open {
				return
			}
			if probe.Claim == nil {
				l.failProbeRound()
				return
			}
			job := l.newJob(*probe.Claim)
			job.Probe, breaker.probing = true, true
			l.startJobs(job)
		}
	})
}

// claimProbe tests a chained scanner on the next due target, since only a claim may read an input.
func (l *loop) claimProbe() {
	l.requestCount++
	l.startRequest(l.requestCtx, requestTimeout, func(ctx context.Context) func() {
		claims, err := l.backend.Claim(ctx, l.newClaimRequest(1, 0))
		return func() {
			l.requestCount--
			l.recordRequestResult(err)
			if l.breaker.probing = len(claims) > 0; l.breaker.probing {
				job := l.newJob(claims[0])
				job.isLeasedProbe = true
				l.startJobs(job)
			} else if err == nil && l.breaker.open && !l.isStopping() {
				l.failProbeRound()
			}
		}
	})
}

func (l *loop) finishProbe(job *Job) {
	breaker := &l.breaker
	breaker.probing = false
	switch {
	case !breaker.open || l.isStopping():
	case job.ack.Outcome == weirtype.Done:
		l.Logger.Info("a probe scan succeeded, so the failed scans count as attempts", "probe_target", job.Target)
		l.closeBreaker(job.ID, breaker.passedProbeCount+1)
	case len(breaker.failedProbeIDs)+1 < probesPerRound:
		breaker.failedProbeIDs = append(breaker.failedProbeIDs, job.ID)
		l.startProbe()
	default:
		l.failProbeRound()
	}
}

func (l *loop) failProbeRound() {
	breaker := &l.breaker
	cooldown := min(minCooldown<<min(breaker.failedRoundCount, 10), maxCooldown)
	cause := "every scan is failing, including the probes"
	if len(breaker.failedProbeIDs) == 0 {
		// The cause is unknown. The delay shows the rows as deferred.
		cause = "every scan is failing, and no other target exists to show whether the command works"
		l.releaseFailures(cooldown)
	} else {
		l.releaseFailures(0)
	}
	breaker.failedRoundCount++
	breaker.failedProbeIDs, breaker.nextRoundAt = nil, time.Now().Add(cooldown)
	if l.Drain && breaker.failedRoundCount >= maxDrainRounds {
		l.stop(fmt.Errorf("%s, so no attempt was counted; last failure: %w", cause, breaker.lastFailure))
		return
	}
	l.Logger.Error("every scan is failing; circuit breaker open, no attempts are counted. Check the command, the registry and its pull limit",
		"cooldown", cooldown, "last_failure", breaker.lastFailure)
}
