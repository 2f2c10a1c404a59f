// Package registrytest runs go-containerregistry's in-process registry for a test.
package registrytest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/testutil/hubtest"
)

// The account in [Registry.Source]. Naming one prevents a test from reading the
// machine's own Docker config.
const (
	Username = hubtest.Username
	Secret   = hubtest.Secret
)

// Registry listens on loopback until the test ends. It asks for no credentials.
type Registry struct {
	*httptest.Server
	// Host is the host and port, as they appear in references.
	Host string

	t     testing.TB
	store http.Handler

	mu       sync.Mutex
	handler  http.Handler
	requests []string
}

// Start returns an empty registry that serves plain HTTP.
func Start(t testing.TB) *Registry { return start(t, (*httptest.Server).Start) }

// StartTLS returns an empty registry whose certificate no system trusts.
func StartTLS(t testing.TB) *Registry { return start(t, (*httptest.Server).StartTLS) }

func start(t testing.TB, listen func(*httptest.Server)) *Registry {
	discard := log.New(io.Discard, "", 0)
	r := &Registry{t: t, store: registry.New(registry.Logger(discard))}
	r.handler = r.store
	r.Server = httptest.NewUnstartedServer(http.HandlerFunc(r.serve))
	r.Config.ErrorLog = discard
	listen(r.Server)
	t.Cleanup(r.Close)
	r.Host = r.Listener.Addr().String()
	return r
}

func (r *Registry) serve(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	handler := r.handler
	r.requests = append(r.requests, req.Method+" "+req.URL.RequestURI())
	r.mu.Unlock()
	handler.ServeHTTP(w, req)
}

// Intercept installs fn as middleware for the requests whose method and URI,
// as in "GET /v2/team/app/tags/list", contain text. It lasts until ClearStubs.
func (r *Registry) Intercept(text string, fn func(w http.ResponseWriter, req *http.Request, next http.Handler)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.handler
	r.handler = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.Contains(req.Method+" "+req.URL.RequestURI(), text) {
			fn(w, req, next)
		} else {
			next.ServeHTTP(w, req)
		}
	})
}

// StubResponse intercepts requests with a fixed reply.
func (r *Registry) StubResponse(text string, status int, body string) {
	r.Intercept(text, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// ClearStubs ends every interception.
func (r *Registry) ClearStubs() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handler = r.store
}

// Count is the number of requests so far whose method and URI contain text.
func (r *Registry) Count(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(r.requests), func(line string) bool { return !strings.Contains(line, text) }))
}

// Source returns the YAML of one entry under `sources:` that points at the
// registry. Each setting is one line, and replaces the default with its key.
func (r *Registry) Source(name string, settings ...string) string {
	server := hubtest.Hub{URL: r.URL, TokenFile: hubtest.TokenFile(r.t, Secret)}
	return server.Source(name, config.DriverRegistry, settings...)
}
