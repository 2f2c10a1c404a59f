// Package lease keeps one database lease alive while its work runs.
package lease

import (
	"context"
	"errors"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// Keep calls renew three times per duration until stop is called. The returned context is
// cancelled with the cause [weirtype.ErrLeaseLost] when renew returns that error, or when no
// renewal has succeeded for a whole duration. Cancellation only avoids wasted work: correctness
// depends on the token that every write checks.
func Keep(ctx context.Context, duration time.Duration, renew func(context.Context) error) (leaseCtx context.Context, stop func()) {
	leaseCtx, cancel := context.WithCancelCause(ctx)
	expiryTimer := time.AfterFunc(duration, func() { cancel(weirtype.ErrLeaseLost) })
	stopped := make(chan struct{})

	go func() {
		defer close(stopped)
		defer expiryTimer.Stop()
		ticker := time.NewTicker(duration / 3)
		defer ticker.Stop()
		for {
			select {
			case <-leaseCtx.Done():
				return
			case <-ticker.C:
			}
			sentAt := time.Now()
			switch err := renew(leaseCtx); {
			case err == nil:
				expiryTimer.Reset(duration - time.Since(sentAt))
			case errors.Is(err, weirtype.ErrLeaseLost):
				cancel(weirtype.ErrLeaseLost)
			}
		}
	}()

	return leaseCtx, func() {
		cancel(context.Canceled)
		<-stopped
	}
}
