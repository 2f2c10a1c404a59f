// Package server is a node's HTTP server: the listener, and the handler that authenticates
// requests to the API, the dashboard, River UI and the metrics.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel/trace"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/tracing"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/server/api"
	"github.com/weirq/weir/internal/server/metrics"
	"github.com/weirq/weir/internal/server/web"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/jobs"
)

// Options are the handler's dependencies.
type Options struct {
	Pool    *pgxpool.Pool
	Service *service.Service
	// Jobs is the River client that River UI uses.
	Jobs    *jobs.Client
	Metrics *metrics.Metrics
	Logger  *slog.Logger
	// Tracer, if not nil, records a span for each request.
	Tracer trace.Tracer
}

const metricsPath = "/metrics"

type site struct {
	Options
	authenticator *auth.Authenticator
}

// NewHandler returns the handler of every path. Its long-polls and background work end with ctx.
func NewHandler(ctx context.Context, opts Options) (http.Handler, error) {
	s := &site{Options: opts, authenticator: auth.NewAuthenticator(opts.Pool)}
	routes, err := api.New(ctx, api.Options{
		Pool: s.Pool, Service: s.Service, Authenticator: s.authenticator, Logger: s.Logger, Metrics: s.Metrics,
	})
	if err != nil {
		return nil, err
	}
	routes = tracing.RecordRoute(routes)
	riverUI, err := s.newRiverUI(ctx)
	if err != nil {
		return nil, err
	}

	private := http.NewServeMux()
	private.Handle(weirtype.APIPrefix+"/", routes)
	private.Handle(metricsPath, requireRoleByMethod(s.Metrics))
	private.Handle(riverPrefix+"/", requireRoleByMethod(riverUI))
	private.Handle("/", requireRoleByMethod(web.New(s.Service, s.Logger)))

	// Every route that is not listed here requires authentication.
	public := http.NewServeMux()
	public.HandleFunc("GET /healthz", serveLiveness)
	public.HandleFunc("GET /readyz", s.serveReadiness)
	public.HandleFunc("GET "+auth.LoginPath, showLogin)
	public.Handle("GET "+web.AssetPrefix, web.Assets())
	public.HandleFunc("POST "+auth.LoginPath, s.login)
	public.HandleFunc("POST /logout", s.logout)
	public.Handle("POST "+weirtype.APIPrefix+"/hooks/", s.authenticateWebhook(routes))
	public.Handle("/", s.authenticate(limitExports(limitReads(max(1, int(s.Pool.Config().MaxConns)/4), tracing.RecordRoute(private)))))
	handler := protectRequests(tracing.RecordRoute(public))
	if s.Tracer != nil {
		handler = tracing.WrapHandler(s.Tracer, handler)
	}
	return handler, nil
}

// authenticate forwards the requests that have a live credential, with their [auth.Principal].
func (s *site) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, finish, err := s.authenticator.Authenticate(r)
		switch {
		case err == nil:
			defer finish()
			next.ServeHTTP(w, r.WithContext(ctx))
		case !errors.Is(err, weirtype.ErrUnauthenticated):
			s.writeUnavailable(w, r, err)
		case strings.Contains(r.Header.Get("Accept"), "text/html"):
			newLoginPrompt(r).write(w, http.StatusUnauthorized)
		default:
			api.WriteUnauthenticated(w)
		}
	})
}

// requireRoleByMethod requires a viewer for GET and HEAD, and otherwise an operator. It rejects a token that has a scope.
func requireRoleByMethod(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		role := weirtype.RoleOperator
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			role = weirtype.RoleViewer
		}
		if err := auth.GetPrincipal(r.Context()).Require(role); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden) // River UI shows the body as it is
			return
		}
		next.ServeHTTP(w, r)
	})
}

// writeUnavailable responds with 503 when the credential lookup fails.
func (s *site) writeUnavailable(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == nil {
		s.Logger.Error("cannot check a caller's access", "error", err)
	}
	api.WriteProblem(w, http.StatusServiceUnavailable, api.InternalFailure)
}
