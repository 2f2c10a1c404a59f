package budget

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/weirq/weir/internal/provider"
)

const (
	minPollDelay = 5 * time.Millisecond
	// maxPollDelay is how late a waiting request may detect a cooldown or a new limit.
	maxPollDelay = 500 * time.Millisecond
)

// waitQueue holds a node's waiting requests of one purpose in FIFO order. While it is
// not empty, one goroutine requests grants from the database for all of them.
type waitQueue struct {
	requestGrants func(requestedCount int) (grant, error)

	mu      sync.Mutex
	waiting []chan error
	serving bool
}

func (q *waitQueue) wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	result := make(chan error, 1)
	q.mu.Lock()
	q.waiting = append(q.waiting, result)
	if !q.serving {
		q.serving = true
		go q.serve()
	}
	q.mu.Unlock()

	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		q.mu.Lock()
		defer q.mu.Unlock()
		q.waiting = slices.DeleteFunc(q.waiting, func(other chan error) bool { return other == result })
		return ctx.Err()
	}
}

func (q *waitQueue) serve() {
	for requestedCount := q.countWaiting(); requestedCount > 0; requestedCount = q.countWaiting() {
		g, err := q.requestGrants(requestedCount)
		switch {
		case err != nil:
			q.releaseFirst(requestedCount, provider.AsFailure(err))
		case g.Cooldown > 0:
			q.releaseFirst(requestedCount, &provider.Failure{Category: provider.Cooldown, RetryAfter: g.Cooldown})
		default:
			q.releaseFirst(int(g.Granted), nil)
			if int(g.Granted) < requestedCount {
				time.Sleep(getPollDelay(g.SecondsToNext))
			}
		}
	}
}

// countWaiting returns the queue's length. If it is 0, the caller must stop serving.
func (q *waitQueue) countWaiting() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.serving = len(q.waiting) > 0
	return len(q.waiting)
}

// releaseFirst ends the wait of the first n requests with err. The grant of a cancelled request is lost.
func (q *waitQueue) releaseFirst(n int, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n = min(n, len(q.waiting))
	for _, result := range q.waiting[:n] {
		result <- err
	}
	q.waiting = q.waiting[n:]
}

// getPollDelay adds jitter, or the node with the lowest database latency would get every token.
func getPollDelay(seconds float64) time.Duration {
	d := min(max(time.Duration(seconds*float64(time.Second)), minPollDelay), maxPollDelay)
	return d + rand.N(d/8)
}
