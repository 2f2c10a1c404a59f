// Package tracing records OpenTelemetry spans. Their names and attributes come from closed
// sets: route patterns, methods, status codes, job kinds and failure categories. The contrib
// instrumentation is not used because it records URLs and error messages, which can hold a
// target or a token.
package tracing

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"
)

type routeKey struct{}

// WrapHandler records a span for each request, as a child of its traceparent header. The
// span is named after the pattern that [RecordRoute] reports.
func WrapHandler(tracer trace.Tracer, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var route string
		method := normalizeMethod(r.Method)
		ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
		ctx, span := tracer.Start(context.WithValue(ctx, routeKey{}, &route), method,
			trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(semconv.HTTPRequestMethodKey.String(method)))
		recorder := &statusRecorder{ResponseWriter: w, status: http.StatusOK}
		errorType := "aborted" // remains if next panics
		// A directly deferred span.End would record the panic value.
		defer func() {
			if route != "" {
				span.SetName(method + " " + route)
				span.SetAttributes(semconv.HTTPRoute(route))
			}
			EndSpan(span, errorType)
		}()

		next.ServeHTTP(recorder, r.WithContext(ctx))
		span.SetAttributes(semconv.HTTPResponseStatusCode(recorder.status))
		errorType = ""
		if recorder.status >= http.StatusInternalServerError {
			errorType = strconv.Itoa(recorder.status)
		}
	})
}

// RecordRoute reports the pattern that a ServeMux matches to an enclosing [WrapHandler].
// next must pass its request to the ServeMux without copying it. The innermost pattern takes
// precedence, and the catch-all "/" is ignored.
func RecordRoute(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if route, ok := r.Context().Value(routeKey{}).(*string); ok {
			defer func() {
				if index := strings.IndexByte(r.Pattern, '/'); *route == "" && index >= 0 && r.Pattern != "/" {
					*route = strings.TrimSuffix(r.Pattern[index:], "{$}")
				}
			}()
		}
		next.ServeHTTP(w, r)
	})
}

// normalizeMethod replaces a nonstandard method, which is arbitrary text, with "_OTHER".
func normalizeMethod(method string) string {
	standardMethods := []string{
		http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch,
		http.MethodDelete, http.MethodConnect, http.MethodOptions, http.MethodTrace,
	}
	if !slices.Contains(standardMethods, method) {
		return "_OTHER"
	}
	return method
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

// Unwrap supports http.ResponseController.
func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
