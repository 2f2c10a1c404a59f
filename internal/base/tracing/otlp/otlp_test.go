package otlp

import (
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNewTracerProvider_ReturnsNilUnlessConfigurationIsValid(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for variables, expectedError := range map[string]string{
		"":                            "",
		"OTEL_SERVICE_NAME=weir":      "",
		"OTEL_TRACES_EXPORTER=zipkin": "OTEL_TRACES_EXPORTER must be otlp or none",
		"OTEL_EXPORTER_OTLP_ENDPOINT=127.0.0.1:4318":                   "OTEL_EXPORTER_OTLP_ENDPOINT must be an http or https URL",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=localhost:4318":            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT must be an http or https URL",
		"OTEL_TRACES_EXPORTER=otlp OTEL_EXPORTER_OTLP_PROTOCOL=thrift": "OTEL_EXPORTER_OTLP_PROTOCOL must be",
	} {
		t.Run(variables, func(t *testing.T) {
			for entry := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(entry, "=")
				t.Setenv(name, value)
			}
			tracerProvider, err := NewTracerProvider(t.Context(), "v1", slog.New(slog.DiscardHandler))
			require.Nil(t, tracerProvider)
			if expectedError == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, expectedError)
			}
		})
	}
}
