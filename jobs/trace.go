package jobs

import (
	"context"
	"errors"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/weirq/weir/internal/base/tracing"
	"github.com/weirq/weir/internal/provider"
)

// traceMiddleware records a span for each job. It omits the arguments, which can hold a target.
// It must enclose [outcomeMiddleware], which recovers panics.
type traceMiddleware struct {
	river.MiddlewareDefaults
	tracer trace.Tracer
}

func (m *traceMiddleware) Work(ctx context.Context, job *rivertype.JobRow, work func(context.Context) error) error {
	ctx, span := m.tracer.Start(ctx, "job "+job.Kind, trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
		attribute.String("weir.job.kind", job.Kind), attribute.String("weir.job.queue", job.Queue), attribute.Int64("weir.job.id", job.ID),
	))
	err := work(ctx)
	var errorType string
	if _, isSnoozed := errors.AsType[*river.JobSnoozeError](err); err != nil && !isSnoozed {
		errorType = string(provider.Redact(err))
	}
	tracing.EndSpan(span, errorType)
	return err
}
