package queue

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/base/postgres"
)

// minNotifyInterval is the minimum time between two local notifications, as in weir.wake_scanners.
const minNotifyInterval = 5 * time.Millisecond

// notifier passes the database's "there may be work" notifications to waiting claims.
// They only shorten a wait: waiters also poll, so none is needed for correctness.
type notifier struct {
	pool *pgxpool.Pool

	mu                sync.Mutex
	notified          chan struct{}
	notifiedLocallyAt time.Time
	stop              context.CancelFunc
	closed            bool
	done              sync.WaitGroup
}

func newNotifier(pool *pgxpool.Pool) *notifier {
	return &notifier{pool: pool, notified: make(chan struct{})}
}

// subscribe returns a channel that the next notification closes.
func (n *notifier) subscribe() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.stop == nil && !n.closed {
		var ctx context.Context
		ctx, n.stop = context.WithCancel(context.Background())
		n.done.Go(func() { postgres.Listen(ctx, n.pool, "weir_ready", n.broadcast) })
	}
	return n.notified
}

func (n *notifier) broadcast() {
	n.mu.Lock()
	defer n.mu.Unlock()
	close(n.notified)
	n.notified = make(chan struct{})
}

// notifyLocal wakes the waiters for rows that this process has just committed, ahead of their
// notification, which a pooler would not deliver at all.
func (n *notifier) notifyLocal() {
	n.mu.Lock()
	due := time.Since(n.notifiedLocallyAt) >= minNotifyInterval
	if due {
		n.notifiedLocallyAt = time.Now()
	}
	n.mu.Unlock()
	if due {
		n.broadcast()
	}
}

func (n *notifier) close() {
	n.mu.Lock()
	n.closed = true
	if n.stop != nil {
		n.stop()
	}
	n.mu.Unlock()
	n.done.Wait()
}
