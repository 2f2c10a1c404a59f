// Package realregistry runs the docker-registry program on loopback for the
// integration tests, pushes images to it, and names the Syft command that scans them.
package realregistry

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Registry is a Process that keeps its images until the test ends.
type Registry struct {
	*Process

	t testing.TB
}

// Start returns a running, empty registry.
func Start(t testing.TB) *Registry {
	t.Helper()
	process, err := StartProcess(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(process.Stop)
	return &Registry{Process: process, t: t}
}

// Resume restarts a stopped registry at the same address.
func (r *Registry) Resume() {
	r.t.Helper()
	require.NoError(r.t, r.start(r.t.Context()))
}

// SendNotifications restarts the registry with a notification endpoint.
func (r *Registry) SendNotifications(url string) {
	r.t.Helper()
	r.Stop()
	settings, err := os.ReadFile(r.configFile)
	require.NoError(r.t, err)
	settings = fmt.Appendf(settings, "notifications: {endpoints: [{name: weir, url: %q, timeout: 10s}]}\n", url)
	require.NoError(r.t, os.WriteFile(r.configFile, settings, 0o600))
	r.Resume()
}

// Source returns the YAML of one entry under `sources:` that points at the registry.
// Each setting is one line, such as `queries: ["team/*"]`.
func (r *Registry) Source(name string, settings ...string) string {
	lines := append([]string{"driver: registry", "url: http://" + r.Host, "requests_per_minute: 600000"}, settings...)
	return "  " + name + ":\n    " + strings.Join(lines, "\n    ") + "\n"
}
