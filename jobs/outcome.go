package jobs

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider"
)

const (
	// repeatLogInterval is how soon the same failure of the same kind of job is logged again.
	repeatLogInterval = time.Minute
	// handoverDelay keeps a node from immediately fetching a job that it has just snoozed.
	handoverDelay = 50 * time.Millisecond
)

// outcomeMiddleware maps a worker's error to the job's state. River stores and logs
// errors and panics verbatim, so it receives only a category.
//
//	context.Canceled                cancelled; available again after a shutdown
//	weirtype.ErrLeaseLost           cancelled, with the category lease_lost
//	provider.ErrNoLocalCredentials  snoozed, for another node to fetch
//	*provider.Failure               failed, with its category and HTTP status
//	river.JobSnooze                 snoozed
//	any other error, or a panic     failed, with a redacted category; logged here
type outcomeMiddleware struct {
	river.MiddlewareDefaults
	log *slog.Logger

	mu       sync.Mutex
	loggedAt map[string]time.Time
}

func newOutcomeMiddleware(log *slog.Logger) *outcomeMiddleware {
	return &outcomeMiddleware{log: log, loggedAt: map[string]time.Time{}}
}

func (m *outcomeMiddleware) Work(ctx context.Context, job *rivertype.JobRow, work func(context.Context) error) (err error) {
	defer func() {
		if recover() != nil {
			// The panic value could hold a secret, so only the stack is logged.
			err = m.logFailure(ctx, job, "panic", "stack", string(debug.Stack()))
		}
	}()
	err = work(ctx)
	if failure, ok := errors.AsType[*provider.Failure](err); ok {
		return failure
	}
	if snooze, ok := errors.AsType[*river.JobSnoozeError](err); ok {
		return snooze
	}
	switch {
	case err == nil && !errors.Is(context.Cause(ctx), rivertype.ErrJobCancelledRemotely):
		return nil
	case errors.Is(ctx.Err(), context.Canceled): // A cancelled query can fail with any connection error.
		return context.Canceled
	case errors.Is(err, weirtype.ErrLeaseLost):
		return river.JobCancel(provider.RedactedError("lease_lost"))
	case errors.Is(err, provider.ErrNoLocalCredentials):
		return river.JobSnooze(handoverDelay)
	default:
		return m.logFailure(ctx, job, provider.Redact(err))
	}
}

// logFailure logs category, at most once per repeatLogInterval and kind, and returns it.
func (m *outcomeMiddleware) logFailure(ctx context.Context, job *rivertype.JobRow, category provider.RedactedError, attrs ...any) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if key := job.Kind + " " + string(category); time.Since(m.loggedAt[key]) >= repeatLogInterval {
		m.loggedAt[key] = time.Now()
		m.log.ErrorContext(ctx, "a job failed", append([]any{"kind", job.Kind, "job", job.ID, "category", string(category)}, attrs...)...)
	}
	return category
}
