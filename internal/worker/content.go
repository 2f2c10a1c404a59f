package worker

import (
	"context"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// prepareJobs creates a job per claim and acquires content leases. A job whose content
// is scanned or leased elsewhere already has its outcome. It runs outside the loop's goroutine.
func (l *loop) prepareJobs(claims []weirtype.Claim) []*Job {
	var (
		jobs        = make([]*Job, len(claims))
		contentJobs []*Job
		requests    []weirtype.ContentRequest
	)
	for i, claim := range claims {
		job := l.newJob(claim)
		jobs[i] = job
		if l.Content == nil {
			continue
		}
		if digest := l.Content(claim.Target); digest != "" {
			contentJobs, requests = append(contentJobs, job), append(requests, weirtype.ContentRequest{Lease: claim.Lease, Digest: digest})
		}
	}
	if len(requests) == 0 {
		return jobs
	}

	ctx, cancel := context.WithTimeout(l.requestCtx, requestTimeout)
	defer cancel()
	contents, err := l.backend.AcquireContents(ctx, requests)
	if err != nil {
		l.Logger.Warn("cannot acquire content leases; releasing the claims", "error", err)
		contents = make([]weirtype.Content, len(contentJobs))
		for i := range contents {
			contents[i] = weirtype.Content{State: weirtype.ContentBusy, Wait: time.Second}
		}
	}
	for i, job := range contentJobs {
		switch content := contents[i]; content.State {
		case weirtype.ContentGranted:
		case weirtype.ContentScanned:
			job.shared, job.ack.Outcome, job.ack.Result = true, weirtype.Done, content.Result
		default:
			job.shared, job.ack.Outcome, job.ack.Delay = true, weirtype.Released, content.Wait
			job.contentBusy = content.State == weirtype.ContentBusy
		}
	}
	return jobs
}
