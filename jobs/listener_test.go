package jobs_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/jobs"
)

// listenBreaker closes the connection before the first LISTEN on a topic.
type listenBreaker struct {
	topic  string
	closed atomic.Bool
}

func (c *listenBreaker) TraceQueryStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	if strings.HasPrefix(data.SQL, "LISTEN") && strings.Contains(data.SQL, c.topic) && !c.closed.Swap(true) {
		_ = conn.Close(ctx)
	}
	return ctx
}

func (*listenBreaker) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func TestRunner_StartsFullyAfterListenerFailure(t *testing.T) {
	t.Parallel()
	for _, topic := range []string{"river_leadership", "river_insert", "river_control"} {
		t.Run(topic, func(t *testing.T) {
			f := newFixture(t)
			f.publish("queries: []")
			fault, config := &listenBreaker{topic: topic}, f.pool.Config()
			config.ConnConfig.Tracer = fault
			var err error
			f.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(t.Context()), config)
			require.NoError(t, err)
			t.Cleanup(f.pool.Close)
			f.exec(`INSERT INTO weir.river_job (kind, queue, args, max_attempts)
				SELECT 'tick', unnest('{tick,policy,discovery,resolver}'::text[]), '{}', 1`)

			f.startNode(jobs.Options{})
			f.waitForRows(4, "river_job WHERE id <= 4 AND state = 'completed'")
			f.waitForRows(1, "river_leader")
			require.True(t, fault.closed.Load())
		})
	}
}
