// Package hubtest starts a fake Docker Hub for a test.
//
//	hub := hubtest.Start(t)
//	hub.SetSearch("nginx", fakehub.Names("team", 250)...)
//	yaml := "sources:\n" + hub.Source("dockerhub", "dockerhub-search", "queries: [nginx]")
package hubtest

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

// The account that Start creates. Both are distinctive enough to search logs for.
const (
	Username = "sandboxuser"
	Secret   = "sandbox-secret-7c1f"
)

// Hub is a fake Docker Hub that listens on loopback until the test ends.
type Hub struct {
	*fakehub.Hub
	URL string
	// Host is the host and port, which name the Hub's request budget.
	Host string
	// TokenFile holds Secret.
	TokenFile string
}

// Start returns a running, empty Hub with one valid account.
func Start(t testing.TB) *Hub {
	t.Helper()
	hub := fakehub.New()
	hub.SetAccount(Username, Secret)
	server := httptest.NewServer(hub)
	t.Cleanup(func() {
		hub.ClearFaults()
		server.Close()
	})
	return &Hub{Hub: hub, URL: server.URL, Host: server.Listener.Addr().String(), TokenFile: TokenFile(t, Secret)}
}

// TokenFile writes a secret to a temporary file and returns its path.
func TokenFile(t testing.TB, secret string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(path, []byte(secret+"\n"), 0o600))
	return path
}

// Source returns the YAML of one entry under `sources:` that points at the Hub.
// Each setting is one line, such as "queries: [nginx]". Unless a setting says
// otherwise, the source has the valid account and a budget that never makes it wait.
func (h *Hub) Source(name, driver string, settings ...string) string {
	lines := slices.Clone(settings)
	for _, line := range []string{
		"driver: " + driver,
		"url: " + h.URL,
		fmt.Sprintf("accounts: [{username: %s, token_file: %q}]", Username, h.TokenFile),
		"requests_per_minute: 600000",
	} {
		key, _, _ := strings.Cut(line, " ")
		if !slices.ContainsFunc(settings, func(s string) bool { return strings.HasPrefix(s, key) }) {
			lines = append(lines, line)
		}
	}
	return "  " + name + ":\n    " + strings.Join(lines, "\n    ") + "\n"
}
