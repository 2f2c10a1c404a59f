package worker

import (
	"context"
	"slices"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// renewLeases extends each lease after a third of its duration, and cancels the
// handler of a lease that was not renewed for its whole duration.
func (l *loop) renewLeases() {
	var due []*Job
	now := time.Now()
	for job := range l.jobs {
		switch age := now.Sub(job.renewedAt); {
		case job.Probe:
		case age > l.Lease:
			job.cancel(weirtype.ErrLeaseLost)
		case age > l.Lease/3:
			due = append(due, job)
		}
	}
	if len(due) == 0 || l.renewing {
		return
	}
	slices.SortFunc(due, func(a, b *Job) int { return a.renewedAt.Compare(b.renewedAt) })
	due = due[:min(len(due), weirtype.MaxBatch)]

	l.renewing = true
	l.startRequest(l.requestCtx, min(l.Lease/2, requestTimeout), func(ctx context.Context) func() {
		leases := make([]weirtype.Lease, len(due))
		for i, job := range due {
			leases[i] = job.Lease
		}
		receipt, err := l.backend.Renew(ctx, leases, l.Lease)
		return func() {
			l.renewing = false
			if l.recordRequestResult(err); err != nil {
				return
			}
			for _, job := range due {
				job.renewedAt = now
				if slices.Contains(receipt.Rejected, job.ID) {
					job.cancel(weirtype.ErrLeaseLost)
					job.renewedAt = time.Time{}
				}
			}
		}
	})
}
