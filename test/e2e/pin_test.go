package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil/registrytest"
)

func TestEnqueue_IndexIsScannedPerPlatformUntilUnpinned(t *testing.T) {
	t.Parallel()
	registry := registrytest.Start(t)
	amd64, arm64 := registry.PushImage("vendor/db", "", "db", "linux/amd64"), registry.PushImage("vendor/db", "", "db", "linux/arm64")
	prefix := registry.Host + "/vendor/db@"
	index := prefix + registry.PushIndex("vendor/db", "", amd64, arm64).Digest.String()
	w, _ := newConfiguredWeir(t, "sources: {vendor: {driver: registry, url: '"+registry.URL+"'}}")
	w.Serve()

	w.RequireSuccess("enqueue", index)
	scanned := strings.Fields(w.RequireSuccess("work", "--drain", "--", "echo", "{}").Stdout)
	require.ElementsMatch(t, []string{prefix + amd64.Digest.String(), prefix + arm64.Digest.String()}, scanned)
	require.Len(t, strings.Split(strings.TrimSpace(w.RequireSuccess("coverage", "--json").Stdout), "\n"), 2)

	require.Equal(t, "1 digest unpinned.\n", w.RequireSuccess("unpin", index).Stdout)
	require.NotContains(t, w.Run("coverage", "--json").Stdout, "vendor/db")
	require.Contains(t, w.RequireSuccess("unpin", index).Stderr, "is not pinned")
}

func TestEnqueue_DigestIsScannedWhenRegistryIsUnavailable(t *testing.T) {
	t.Parallel()
	registry := registrytest.Start(t)
	registry.StubResponse("/v2/", http.StatusServiceUnavailable, "")
	w, _ := newConfiguredWeir(t, "sources: {vendor: {driver: registry, url: '"+registry.URL+"'}}")
	w.Serve()
	target := registry.Host + "/vendor/db@sha256:" + strings.Repeat("a", 64)

	w.RequireSuccess("enqueue", target)
	require.Equal(t, target+"\n", w.RequireSuccess("work", "--drain", "--", "echo", "{}").Stdout)
}
