package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const listenRetryDelay = time.Second

// Listen calls onNotify for each notification on channel, and after each connect, until
// ctx ends. It holds one connection outside the pool. Notifications are lost while it
// reconnects and none arrive behind a pooler, so the caller must also poll; the poll
// reports connection errors, which Listen does not.
func Listen(ctx context.Context, pool *pgxpool.Pool, channel string, onNotify func()) {
	for {
		if isBehindPooler := listenUntilError(ctx, pool, channel, onNotify); isBehindPooler {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(listenRetryDelay):
		}
	}
}

func listenUntilError(ctx context.Context, pool *pgxpool.Pool, channel string, onNotify func()) (isBehindPooler bool) {
	pooled, err := pool.Acquire(ctx)
	if err != nil {
		return false
	}
	conn := pooled.Hijack()
	defer conn.Close(context.WithoutCancel(ctx))

	if isBehindPooler, err = IsBehindPooler(ctx, conn); isBehindPooler || err != nil {
		return isBehindPooler
	}
	for _, err = conn.Exec(ctx, "LISTEN "+pgx.Identifier{channel}.Sanitize()); err == nil; _, err = conn.WaitForNotification(ctx) {
		onNotify()
	}
	return false
}
