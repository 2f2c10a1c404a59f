// Package otlp configures the export of spans from the standard OTEL_ environment variables.
// It is separate from package tracing because it links the SDK and gRPC.
package otlp

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
)

// NewTracerProvider returns nil if the environment does not enable tracing. It opens no
// connection; a later export failure is logged to log.
func NewTracerProvider(ctx context.Context, version string, log *slog.Logger) (*sdktrace.TracerProvider, error) {
	if isEnabled, err := checkEnvironment(); !isEnabled {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("cannot export traces", "error", err) }))
	serviceResource, err := resource.New(ctx,
		resource.WithAttributes(semconv.ServiceName("weir"), semconv.ServiceVersion(version)), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("parse OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, err
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(serviceResource)), nil
}

func checkEnvironment() (isEnabled bool, err error) {
	exporter := strings.ToLower(getVariable("OTEL_TRACES_EXPORTER"))
	if exporter == "none" || strings.EqualFold(getVariable("OTEL_SDK_DISABLED"), "true") {
		return false, nil
	}
	if exporter != "" && exporter != "otlp" {
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER must be otlp or none, got %q", exporter)
	}
	name, endpoint := getExporterSetting("ENDPOINT")
	if endpoint == "" {
		return exporter == "otlp", nil
	}
	// The exporters accept a malformed endpoint and send to another address. The value is
	// omitted from the error because it may contain a password.
	if parsed, err := url.Parse(endpoint); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return false, fmt.Errorf("%s must be an http or https URL, such as http://collector:4318", name)
	}
	return true, nil
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	switch name, protocol := getExporterSetting("PROTOCOL"); cmp.Or(protocol, "http/protobuf") {
	case "http/protobuf", "http/json":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("%s must be http/protobuf, http/json or grpc, got %q", name, protocol)
	}
}

// getExporterSetting returns the variable for traces if it is set, and otherwise the one for all signals.
func getExporterSetting(suffix string) (name, value string) {
	if name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix; getVariable(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return name, getVariable(name)
}

func getVariable(name string) string { return strings.TrimSpace(os.Getenv(name)) }
