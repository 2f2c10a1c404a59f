package lease_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/lease"
)

func TestKeep_CancelsContextWhenLeaseIsLost(t *testing.T) {
	t.Parallel()
	const duration = 30 * time.Second
	for name, c := range map[string]struct {
		renew     func(context.Context) error
		lostAfter time.Duration
	}{
		"renewed":     {renew: func(context.Context) error { return nil }},
		"rejected":    {renew: func(context.Context) error { return weirtype.ErrLeaseLost }, lostAfter: duration / 3},
		"unreachable": {renew: func(context.Context) error { return errors.New("down") }, lostAfter: duration},
		"hanging":     {renew: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, lostAfter: duration},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				startedAt := time.Now()
				leaseCtx, stop := lease.Keep(t.Context(), duration, c.renew)
				defer stop()
				select {
				case <-leaseCtx.Done():
					require.ErrorIs(t, context.Cause(leaseCtx), weirtype.ErrLeaseLost)
					require.Equal(t, c.lostAfter, time.Since(startedAt))
				case <-time.After(time.Hour):
					require.Zero(t, c.lostAfter)
				}
			})
		})
	}
}
