// Package api is the HTTP API under /api/v1, and its OpenAPI document.
//
// A route calls one method of the service. The service validates the input, so an
// error has the same text over HTTP as on the database.
package api

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/server/metrics"
	"github.com/weirq/weir/internal/service"
)

// Options are the routes' dependencies.
type Options struct {
	Pool          *pgxpool.Pool
	Service       *service.Service
	Authenticator *auth.Authenticator
	Logger        *slog.Logger
	Metrics       *metrics.Metrics
}

const (
	maxParameterBytes = 4 << 10
	maxStreamedPosts  = 2
)

type routes struct {
	Options
	huma huma.API
	// serving ends when the server starts to shut down.
	serving context.Context
	// streamSemaphore counts the streamed POST responses, which may hold a connection while they write.
	streamSemaphore chan struct{}
}

// New returns the handler of every path under [weirtype.APIPrefix], for requests that have
// passed opts.Authenticator. Long-polls end when ctx does.
func New(ctx context.Context, opts Options) (http.Handler, error) {
	mux := http.NewServeMux()
	a := &routes{Options: opts, serving: ctx, streamSemaphore: make(chan struct{}, maxStreamedPosts), huma: humago.NewWithPrefix(mux, weirtype.APIPrefix, huma.Config{
		OpenAPI:       newDocument(),
		Formats:       map[string]huma.Format{weirtype.MediaJSON: newJSONFormat(), "json": newJSONFormat()},
		DefaultFormat: weirtype.MediaJSON,
		Transformers:  []huma.Transformer{joinErrorDetails},

		RejectUnknownQueryParameters: true,
	})}
	a.addClaims()
	a.addContents()
	a.addEnqueue()
	a.addReports()
	a.addRetention()
	a.addTargets()
	a.addSources()
	a.addStatus()
	a.addConfig()
	a.addCoverage()
	a.addFindings()
	a.addPolicy()
	a.addNotifications()
	a.addTokens()
	a.addWorkloads()
	a.addWebhooks()
	a.addGate()

	document, err := finishDocument(a.huma.OpenAPI())
	if err != nil {
		return nil, fmt.Errorf("generate the OpenAPI document: %w", err)
	}
	mux.HandleFunc("GET "+weirtype.APIPrefix+documentPath, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", weirtype.MediaJSON)
		_, _ = w.Write(document)
	})

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern == "" {
			WriteProblem(w, http.StatusNotFound, "no route has this method and path; "+weirtype.APIPrefix+documentPath+" lists them")
			return
		}
		r.Header.Set("Content-Type", weirtype.MediaJSON) // curl -d sends JSON with a form content type
		mux.ServeHTTP(w, r)
	}), nil
}

// checkParameters rejects text that PostgreSQL cannot compare, and a malformed or repeated
// parameter, which huma would ignore. A parameter declared with explode may be repeated.
func checkParameters(op *huma.Operation, query string) error {
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return weirtype.Invalidf("the query string is malformed: %v", err)
	}
	for name, values := range parameters {
		isRepeatable := slices.ContainsFunc(op.Parameters, func(p *huma.Param) bool {
			return p.Name == name && p.Explode != nil && *p.Explode
		})
		if len(values) > 1 && !isRepeatable {
			return weirtype.Invalidf("the parameter %.40q is given more than once", name)
		}
		for _, value := range values {
			err = cmp.Or(err, weirtype.CheckText("parameter", value, maxParameterBytes))
		}
	}
	return err
}
