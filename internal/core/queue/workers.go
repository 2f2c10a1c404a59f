package queue

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

const (
	// heartbeatInterval is the minimum time between heartbeat writes for one polling worker.
	heartbeatInterval = 15 * time.Second
	// workerTimeout is how long a worker without leases counts as live. It exceeds the longest
	// long-poll.
	workerTimeout = weirtype.MaxWait + 2*heartbeatInterval
	// maxClaimLatency is how long a live worker may take to claim a due digest.
	maxClaimLatency = 5 * time.Second

	// MaxLeasesRead bounds the leases that are read to find their holders.
	MaxLeasesRead = 50_000
)

// Worker is an owner that holds leases for a scanner or has claimed within workerTimeout.
// Sources is empty if it accepts all sources. OldestClaim is valid only if Leases is above 0.
type Worker = queries.ListWorkersRow

// Backlog is the oldest due digest of a source and scanner.
type Backlog = queries.ListOldestDueTimesRow

type workerKey struct {
	claimCursor *claimCursor
	owner       string
}

func (q *Queue) recordHeartbeat(ctx context.Context, cursor *claimCursor, owner string) error {
	key := workerKey{cursor, owner}
	q.mu.Lock()
	if time.Since(q.recordedSince) >= heartbeatInterval {
		clear(q.recorded)
		q.recordedSince = time.Now()
	}
	_, recorded := q.recorded[key]
	q.recorded[key] = struct{}{}
	q.mu.Unlock()
	if recorded {
		return nil
	}
	if err := queries.New(q.pool).RecordWorkerHeartbeat(ctx, cursor.scanner, owner, cursor.sources); err != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.recorded, key)
		return fmt.Errorf("record the worker: %w", err)
	}
	return nil
}

// WorkerStatus is the live workers, and the backlogs that none is scanning.
type WorkerStatus struct {
	// Workers are the live ones, by scanner and owner.
	Workers []Worker
	// Stalled are the backlogs that could be claimed now, although no worker that
	// accepts them is scanning or has had less than maxClaimLatency to claim.
	Stalled []Backlog
}

// ReadWorkerStatus has a cost that is independent of the size of target_queue.
func ReadWorkerStatus(ctx context.Context, db queries.DBTX) (WorkerStatus, error) {
	due, err := queries.New(db).ListOldestDueTimes(ctx)
	if err != nil {
		return WorkerStatus{}, fmt.Errorf("find the oldest due rows: %w", err)
	}
	workers, err := queries.New(db).ListWorkers(ctx, MaxLeasesRead, workerTimeout)
	if err != nil {
		return WorkerStatus{}, fmt.Errorf("list the workers: %w", err)
	}
	return WorkerStatus{Workers: workers, Stalled: slices.DeleteFunc(due, func(b Backlog) bool {
		return b.Kind != KindDigest || b.Paced || slices.ContainsFunc(workers, func(w Worker) bool { return servesBacklog(w, b) })
	})}, nil
}

// FindWorker returns a live worker that accepts backlog, or nil. If backlog is stalled,
// that worker's circuit breaker is open, or it has stopped within workerTimeout.
func (s WorkerStatus) FindWorker(backlog Backlog) *Worker {
	if i := slices.IndexFunc(s.Workers, func(w Worker) bool { return acceptsBacklog(w, backlog) }); i >= 0 {
		return &s.Workers[i]
	}
	return nil
}

func servesBacklog(w Worker, b Backlog) bool {
	return acceptsBacklog(w, b) && (len(w.Scanning) > 0 || b.Age < maxClaimLatency)
}

func acceptsBacklog(w Worker, b Backlog) bool {
	// Workers that share a name may differ in their sources, which their leases then show.
	return w.Scanner == b.Scanner && (len(w.Sources) == 0 || slices.Contains(w.Sources, b.Source) || slices.Contains(w.Scanning, b.Source))
}
