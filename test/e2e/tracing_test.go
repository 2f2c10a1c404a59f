package e2e_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/registrytest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

const externalSourceConfig = "sources: {feed: {driver: external}}"

// traceReceiver is an OTLP receiver.
type traceReceiver struct {
	collectorpb.UnimplementedTraceServiceServer

	mu       sync.Mutex
	received collectorpb.ExportTraceServiceRequest
}

func (r *traceReceiver) Export(_ context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	proto.Merge(&r.received, request)
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

// startTraceReceiver listens on loopback for protocol, which is "grpc" or "http/protobuf".
func startTraceReceiver(t *testing.T, protocol string) (receiver *traceReceiver, endpoint string) {
	receiver = &traceReceiver{}
	if protocol == "grpc" {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		server := grpc.NewServer()
		collectorpb.RegisterTraceServiceServer(server, receiver)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		return receiver, "http://" + listener.Addr().String()
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request collectorpb.ExportTraceServiceRequest
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		assert.NoError(t, proto.Unmarshal(body, &request))
		_, _ = receiver.Export(r.Context(), &request)
	}))
	t.Cleanup(server.Close)
	return receiver, server.URL
}

// listSpans returns the received spans that are named name.
func (r *traceReceiver) listSpans(name string) (spans []*tracepb.Span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, resource := range r.received.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				if span.Name == name {
					spans = append(spans, span)
				}
			}
		}
	}
	return spans
}

// formatText returns everything received, in the protobuf text format.
func (r *traceReceiver) formatText() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.received.String()
}

func TestTracing_ExportsSpansWithoutTargetsOrSecrets(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			receiver, endpoint := startTraceReceiver(t, protocol)
			registry := registrytest.Start(t)
			digest := registry.PushImage("canary/app", "canary-tag", "a", "linux/amd64").Digest
			registry.StubResponse("/canary/broken/", http.StatusInternalServerError, "canary")
			w := weirtest.New(t).WithDatabase(pgtest.URL(t))
			w.Apply("sources:\n" + registry.Source("canary-source", "queries: [canary/app, canary/broken]"))
			token := strings.TrimSpace(w.RequireSuccess("token", "create", "--role", "operator").Stdout)
			server, url := w.WithEnv("OTEL_EXPORTER_OTLP_ENDPOINT="+endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol,
				"OTEL_SERVICE_NAME=weir-staging", "OTEL_BSP_SCHEDULE_DELAY=50").Serve()
			testutil.WaitUntil(t, "the spans of a resolved image and of a failed request", func() bool {
				return strings.Contains(receiver.formatText(), "server_error") && strings.Contains(w.RequireSuccess("targets", "--json").Stdout, digest.Hex)
			})

			for _, line := range []string{
				"GET /sources/canary-source?q=canary", "POST /api/v1/sources/canary-source/resume",
				"POST /api/v1/hooks/canary-source?token=" + token, "GET /api/v1/canary", "CANARY /canary",
			} {
				method, path, _ := strings.Cut(line, " ")
				request, err := http.NewRequestWithContext(t.Context(), method, url+path, nil)
				require.NoError(t, err)
				request.Header.Set("Authorization", "Bearer "+token)
				request.Header.Set("Traceparent", "00-"+strings.Repeat("61", 16)+"-"+strings.Repeat("62", 8)+"-01")
				response, err := http.DefaultClient.Do(request)
				require.NoError(t, err)
				require.NoError(t, response.Body.Close())
			}
			require.Zero(t, server.Stop().Code)

			for _, name := range []string{"GET /sources/{name}", "POST /api/v1/sources/{name}/resume", "POST /api/v1/hooks/", "GET /api/v1/", "_OTHER"} {
				spans := receiver.listSpans(name)
				require.Len(t, spans, 1, name)
				require.Equal(t, strings.Repeat("a", 16), string(spans[0].TraceId), name)
			}
			var jobSpanIDs, providerParentIDs [][]byte
			for _, span := range append(receiver.listSpans("job resolver_anchor"), receiver.listSpans("job query_pass")...) {
				jobSpanIDs = append(jobSpanIDs, span.SpanId)
			}
			for _, span := range receiver.listSpans("provider GET") {
				providerParentIDs = append(providerParentIDs, span.ParentSpanId)
			}
			require.NotEmpty(t, providerParentIDs)
			require.Subset(t, jobSpanIDs, providerParentIDs)

			text := strings.ToLower(receiver.formatText())
			require.Contains(t, text, "weir-staging")
			for _, forbidden := range []string{"canary", digest.Hex, registry.Host, token, registrytest.Secret} {
				require.NotContains(t, text, strings.ToLower(forbidden))
			}
		})
	}
}

func TestTracing_DisabledExportsNothing(t *testing.T) {
	t.Parallel()
	receiver, endpoint := startTraceReceiver(t, "http/protobuf")
	w := weirtest.New(t).WithDatabase(pgtest.URL(t)).WithEnv("OTEL_EXPORTER_OTLP_ENDPOINT=" + endpoint)
	w.Apply(externalSourceConfig)
	for _, variable := range []string{"OTEL_SDK_DISABLED=true", "OTEL_TRACES_EXPORTER=none", "OTEL_SDK_DISABLED=false"} {
		require.Empty(t, receiver.formatText())
		server, url := w.WithEnv(variable).Serve()
		w.WithEnv("WEIR_TOKEN=unknown").RequireExitCode(exitFailure, "status", "--server", url)
		require.Zero(t, server.Stop().Code)
	}
	require.NotEmpty(t, receiver.listSpans("GET"), "the shutdown exports buffered spans")
}

func TestTracing_CollectorFailureIsLoggedAndNotFatal(t *testing.T) {
	t.Parallel()
	collector := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(collector.Close)
	w := weirtest.New(t).WithDatabase(pgtest.URL(t)).WithEnv("OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_BSP_SCHEDULE_DELAY=50")
	w.Apply(externalSourceConfig)
	server, _ := w.Serve()
	server.WaitFor("cannot export traces")
	require.Zero(t, server.Stop().Code)
}
