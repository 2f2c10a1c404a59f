package client_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/testutil/configtest"
)

// readSources returns the concatenated source of this package, and of its tests that call runOnBothBackends.
func readSources(t *testing.T) (clientSource, contractSource string) {
	t.Helper()
	paths, err := filepath.Glob("*.go")
	require.NoError(t, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		if text := string(content); !strings.HasSuffix(path, "_test.go") {
			clientSource += text
		} else if strings.Contains(text, "runOnBothBackends(") {
			contractSource += text
		}
	}
	return clientSource, contractSource
}

func TestBackend_EveryOperationHasAClientMethodAndAContractTest(t *testing.T) {
	t.Parallel()
	clientSource, contractSource := readSources(t)
	// callers maps an operation to the calls that reach it. It starts with the indirect ones.
	callers := map[string][]string{
		"Exchange":         {"in.GetBackend().Exchange("},
		"GetRemainingWork": {"in.GetBackend().GetRemainingWork("},
		"SelectProbe":      {"in.GetBackend().SelectProbe("},
		"PollGate":         {"in.Gate("},
		"GetPackagePage":   {"in.Packages("},
		"Close":            {"Cleanup(c.Close)"},
	}
	backendCall := regexp.MustCompile(`c\.backend\.(\w+)`)
	for _, method := range strings.Split(clientSource, "\nfunc (c *Client) ")[1:] {
		name, _, _ := strings.Cut(method, "(")
		for _, match := range backendCall.FindAllStringSubmatch(method, -1) {
			callers[match[1]] = append(callers[match[1]], "in."+name+"(")
		}
	}

	var missing []string
	for operation := range reflect.TypeFor[service.Backend]().Methods() {
		require.NotEmpty(t, callers[operation.Name], "no method of Client calls %s", operation.Name)
		if !slices.ContainsFunc(callers[operation.Name], func(call string) bool { return strings.Contains(contractSource, call) }) {
			missing = append(missing, operation.Name)
		}
	}
	require.Empty(t, missing, "these operations have no test that uses runOnBothBackends")
}

func TestWorkerOperations_ExchangeProbeAndCountRemainingWork(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx, sources := t.Context(), []string{"ci"}
		scanner, err := in.Scanner(ctx, "")
		require.NoError(t, err)
		require.Equal(t, "default", scanner)

		in.enqueueTargets("current", 2)
		scanned := in.claimRows(1)[0]
		receipt, claims, err := in.GetBackend().Exchange(ctx, []client.Ack{{Lease: scanned.Lease, Outcome: client.Done}},
			client.ClaimRequest{Sources: sources, Limit: 5, Lease: time.Hour})
		require.NoError(t, err)
		require.Equal(t, []int64{scanned.ID}, receipt.Accepted)
		require.Len(t, claims, 1)
		require.Equal(t, queue.Counts{Done: 1, Leased: 1}, in.readCounts())

		probe, err := in.GetBackend().SelectProbe(ctx, weirtype.ProbeRequest{Scanner: scanner, Sources: sources, PreferredID: scanned.ID, PreferScanned: true})
		require.NoError(t, err)
		require.Equal(t, scanned.Target, probe.Claim.Target)

		_, err = in.Complete(ctx, client.Ack{Lease: claims[0].Lease, Outcome: client.Retry})
		require.NoError(t, err)
		remaining, err := in.GetBackend().GetRemainingWork(ctx, scanner, sources)
		require.NoError(t, err)
		require.Len(t, remaining.Deferred, 1)
		require.EqualValues(t, 1, remaining.Deferred["ci"])
	})
}

func TestSendTestNotification_DeliversOneEvent(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		var requestCount atomic.Int64
		destination := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requestCount.Add(1) }))
		defer destination.Close()
		configtest.Publish(t, in.pool, contractConfig+"notifications: {chat: {format: slack, url: '"+destination.URL+"'}}")

		require.NoError(t, in.SendTestNotification(t.Context(), "chat"))
		requireInvalid(t, in.SendTestNotification(t.Context(), "chta"), `"chta"`)
		require.EqualValues(t, 1, requestCount.Load())
	})
}
