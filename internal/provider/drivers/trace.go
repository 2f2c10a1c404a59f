package drivers

import (
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/weirq/weir/internal/base/tracing"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/budget"
)

// traceTransport records a span for each provider request. It sends no trace header.
type traceTransport struct {
	tracer trace.Tracer
	// base is a [budget.Transport], so a span includes the wait for the request budget.
	base http.RoundTripper
}

// RoundTrip implements [http.RoundTripper].
func (t traceTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	_, span := t.tracer.Start(req.Context(), "provider "+req.Method, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		semconv.HTTPRequestMethodKey.String(req.Method),
		attribute.String("weir.provider.purpose", string(provider.GetMeter(req.Context()).Purpose)),
	))
	resp, err := t.base.RoundTrip(req)
	errorType := string(budget.ClassifyResult(req, resp, err))
	if err == nil {
		span.SetAttributes(semconv.HTTPResponseStatusCode(resp.StatusCode))
	} else if req.Context().Err() != nil {
		errorType = string(provider.Redact(err))
	}
	tracing.EndSpan(span, errorType)
	return resp, err
}
