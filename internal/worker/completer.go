package worker

import (
	"slices"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

const (
	// flushInterval is the minimum time between two partial batches of acknowledgements.
	flushInterval = 20 * time.Millisecond
	// maxBatchBytes keeps a batch of large results below the server's body limit.
	maxBatchBytes = 1 << 20
)

// completer batches the acknowledgements of finished jobs.
type completer struct {
	pending   []*Job
	flushedAt time.Time
	// contentRetryAt is when the last claim that was released for busy content is due again.
	contentRetryAt time.Time
}

func (c *completer) add(jobs ...*Job) { c.pending = append(c.pending, jobs...) }

func (c *completer) takeBatch() []*Job {
	count := 0
	for byteCount := 0; count < min(maxBatchSize, len(c.pending)) && byteCount < maxBatchBytes; count++ {
		byteCount += len(c.pending[count].ack.Result)
	}
	batch := c.pending[:count:count]
	c.pending, c.flushedAt = c.pending[count:], time.Now()
	return batch
}

// getFlushDelay returns how long the pending acknowledgements may wait for more.
func (l *loop) getFlushDelay() time.Duration {
	pendingCount := len(l.completer.pending)
	idle := l.activeCount == 0 && (!l.fetcher.lastBatchFull || l.isStopping())
	if pendingCount == 0 || pendingCount >= maxBatchSize || idle {
		return 0
	}
	return flushInterval - time.Since(l.completer.flushedAt)
}

func (l *loop) confirmBatch(batch []*Job, receipt weirtype.Receipt) {
	for _, job := range batch {
		if job.contentBusy {
			if dueAt := time.Now().Add(job.ack.Delay); dueAt.After(l.completer.contentRetryAt) {
				l.completer.contentRetryAt = dueAt
			}
		}
		l.removeJob(job, slices.Contains(receipt.Rejected, job.ID))
	}
}

// retryBatch queues a batch again; acknowledgements are idempotent. It drops jobs
// that the backend rejected permanently, or whose lease expired during shutdown.
func (l *loop) retryBatch(batch []*Job, rejected bool) {
	for _, job := range batch {
		if rejected || (l.isStopping() && time.Since(job.renewedAt) > l.Lease) {
			l.removeJob(job, true)
		} else {
			l.completer.add(job)
		}
	}
}
