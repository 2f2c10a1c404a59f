// Package servertest serves Weir's HTTP handler on loopback for a test. It runs no jobs.
package servertest

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/server"
	"github.com/weirq/weir/internal/server/metrics"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/jobs"
)

// Server listens until the test ends.
type Server struct {
	URL  string
	Pool *pgxpool.Pool
	// Stop shuts the server down and waits for that.
	Stop func()

	t testing.TB
}

// Start serves the installation in pool.
func Start(t testing.TB, pool *pgxpool.Pool) *Server {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	operations := service.New(pool, service.Options{})
	t.Cleanup(operations.Close)

	jobClient, err := jobs.NewClient(pool)
	require.NoError(t, err)
	handler, err := server.NewHandler(ctx, server.Options{Jobs: jobClient, Pool: pool, Service: operations, Metrics: metrics.New(pool, logger), Logger: logger})
	require.NoError(t, err)
	listener, err := server.Listen(ctx, server.Address{Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	served := make(chan error, 1)
	go func() { served <- listener.Serve(ctx, handler, logger) }()

	s := &Server{URL: listener.URL(), Pool: pool, t: t, Stop: sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-served)
	})}
	t.Cleanup(s.Stop)
	return s
}

// Token returns the secret of a new token.
func (s *Server) Token(role weirtype.Role) string {
	s.t.Helper()
	issued, err := auth.CreateToken(s.t.Context(), s.Pool, weirtype.TokenRequest{Role: role})
	require.NoError(s.t, err)
	return issued.Secret
}

// Reply is a whole response. Its Status is 0, and its Body the error, if none came.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Do sends a request such as "GET /metrics", with the token unless that is empty,
// and with headers given as "Name: value". It follows no redirect, and may be
// called from any goroutine.
func (s *Server) Do(token, request, body string, headers ...string) Reply {
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return Reply{Body: err.Error()}
	}
	req.Close = true
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	return Reply{Status: resp.StatusCode, Header: resp.Header, Body: string(data)}
}
