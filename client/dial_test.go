package client_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/servertest"
)

func dial(t *testing.T, serverURL, token string, options ...client.DialOption) *client.Client {
	t.Helper()
	c, err := client.Dial(serverURL, token, options...)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func startServer(t *testing.T) (*servertest.Server, fixture) {
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, contractConfig)
	s := servertest.Start(t, pool)
	return s, fixture{dial(t, s.URL, s.Token(weirtype.RoleOperator)), t, pool}
}

// Dial sends nothing, so no host named here is contacted.
func TestDial_ValidatesArguments(t *testing.T) {
	t.Parallel()
	for serverURL, reason := range map[string]string{
		"http://weir.test":                 "unencrypted",
		"http://127.0.0.1.weir.test":       "unencrypted",
		"weir.test:8080":                   "not valid",
		"https://me:hunter2@weir.test":     "not valid",
		"https://weir.test/login?code=abc": "not valid",
	} {
		_, err := client.Dial(serverURL, "token")
		requireInvalid(t, err, reason)
		require.NotContains(t, err.Error(), "hunter2")
	}
	_, err := client.Dial("https://weir.test", "\n")
	requireInvalid(t, err, "token")

	dial(t, "http://weir.test", "token", client.AllowPlainHTTP())
	_, err = dial(t, "http://[::1]:8080", "token").EnqueueTx(t.Context(), nil, nil, client.EnqueueOptions{})
	requireInvalid(t, err, "database")
}

func TestDial_ClassifiesStatusesAndFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	var status, redirectCount atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/elsewhere" {
			redirectCount.Add(1)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(int(status.Load()))
	}))
	defer server.Close()
	c := dial(t, server.URL, "token", client.WithHTTPClient(server.Client()))

	for code, expected := range map[int32]bool{200: false, 302: false, 307: false, 400: true, 401: true, 403: true, 404: true, 408: false, 429: false, 502: false} {
		status.Store(code)
		_, err := c.Scanner(t.Context(), "")
		require.Error(t, err, code)
		_, isPermanent := errors.AsType[*client.InvalidError](err)
		require.Equal(t, expected, isPermanent, code)
	}
	require.Zero(t, redirectCount.Load())
}

func TestWork_RetriesAfterLostResponse(t *testing.T) {
	t.Parallel()
	s, in := startServer(t)
	in.enqueueTargets("current", 40)
	target, err := url.Parse(s.URL)
	require.NoError(t, err)
	var acknowledgements atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(resp *http.Response) error {
		if path := resp.Request.URL.Path; (strings.HasSuffix(path, "/exchange") || strings.HasSuffix(path, "/complete")) && acknowledgements.Add(1) <= 2 {
			return errors.New("lost after the commit")
		}
		return nil
	}
	proxyServer := httptest.NewServer(proxy)
	defer proxyServer.Close()

	require.NoError(t, dial(t, proxyServer.URL, s.Token(weirtype.RoleScanner)).Work(t.Context(), func(context.Context, *client.Job) (any, error) { return nil, nil },
		client.WithSources("ci"), client.WithConcurrency(4), client.WithLease(2*time.Second), client.Drain(), client.WithLogger(slog.New(slog.DiscardHandler))))
	require.Greater(t, acknowledgements.Load(), int32(2))
	done := in.readCounts()
	require.EqualValues(t, 40, done.Done+done.Deferred, "a claim whose response was lost is due again, now or after its backoff")
	require.Equal(t, "1", in.queryString("SELECT max(n)::text FROM (SELECT count(*) n FROM weir.results WHERE outcome = 'done' GROUP BY target_id) r"))
}

func TestWork_StopsWhenTokenIsRevoked(t *testing.T) {
	t.Parallel()
	s, in := startServer(t)
	in.enqueueTargets("current", 1)
	token := s.Token(weirtype.RoleScanner)
	err := dial(t, s.URL, token).Work(t.Context(), func(ctx context.Context, _ *client.Job) (any, error) {
		return auth.RevokeToken(ctx, s.Pool, token)
	}, client.WithSources("ci"), client.WithLease(time.Hour), client.WithLogger(slog.New(slog.DiscardHandler)))
	requireInvalid(t, err, "revoked")
	require.Equal(t, queue.Counts{Leased: 1}, in.readCounts())
}

func TestClient_ImportsNoServerCode(t *testing.T) {
	t.Parallel()
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(deps), "internal/apiclient")
	require.NotRegexp(t, `/huma/|cobra|pflag|riverui|prometheus|go-containerregistry|progressbar|opentelemetry|html/template`, string(deps))
	require.NotRegexp(t, `(?m)weir/(cmd/.*|jobs|internal/(cli|node|server|provider/(drivers|dockerhub|registry))(/.*)?)$`, string(deps))
}
