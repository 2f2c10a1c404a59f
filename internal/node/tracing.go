package node

import (
	"context"
	"time"

	"github.com/weirq/weir/internal/base/tracing/otlp"
)

// traceFlushTimeout bounds how long an unreachable collector delays the shutdown.
const traceFlushTimeout = 3 * time.Second

// startTracing sets n.tracer if the environment enables tracing.
func (n *Node) startTracing(ctx context.Context) error {
	tracerProvider, err := otlp.NewTracerProvider(ctx, n.opts.Version, n.log)
	if tracerProvider == nil {
		return err
	}
	n.tracer = tracerProvider.Tracer("github.com/weirq/weir")
	n.onStop(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, traceFlushTimeout)
		defer cancel()
		if err := tracerProvider.Shutdown(ctx); err != nil {
			n.log.Warn("cannot export traces", "error", err)
		}
		return nil
	})
	return nil
}
