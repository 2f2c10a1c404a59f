// Package web is the dashboard: pages rendered on the server from the operations of
// service.Service, with one stylesheet and one script that refreshes them.
//
// A page that refreshes reads only counts and bounded index ranges, so its cost does
// not grow with the queue. No state is kept between requests, so any node can serve
// any of them.
package web

import (
	"embed"
	"html/template"
	"log/slog"
	"mime"
	"net/http"

	"github.com/weirq/weir/internal/base/tracing"
	"github.com/weirq/weir/internal/service"
)

// AssetPrefix is the path under which [Assets] serves.
const AssetPrefix = "/assets/"

const maxFormBytes = 64 << 10

//go:embed assets
var assets embed.FS

// Assets serves the stylesheet, script and icon. They hold no data, and the login page needs them.
func Assets() http.Handler { return http.FileServerFS(assets) }

type dashboard struct {
	service *service.Service
	logger  *slog.Logger
	pages   map[string]*template.Template
}

// handler writes a response, or returns the error to show instead.
type handler func(http.ResponseWriter, *http.Request) error

// New returns the handler of the pages, for authenticated requests. The service checks
// the caller's role and scope.
func New(operations *service.Service, logger *slog.Logger) http.Handler {
	d := &dashboard{service: operations, logger: logger, pages: parsePages()}
	mux := http.NewServeMux()
	for pattern, handle := range d.listRoutes() {
		mux.Handle(pattern, d.adaptHandler(handle))
	}
	return http.MaxBytesHandler(tracing.RecordRoute(mux), maxFormBytes)
}

func (d *dashboard) listRoutes() map[string]handler {
	return map[string]handler{
		"GET /{$}":                    d.showOverview,
		"GET /sources/{name}":         d.showSource,
		"POST /sources/{name}/pause":  d.pauseSource,
		"POST /sources/{name}/resume": d.resumeSource,
		"GET /coverage":               d.showCoverage,
		"GET /coverage.csv":           d.downloadCoverage,
		"GET /coverage.zip":           d.downloadBundle,
		"GET /findings":               d.showFindings,
		"GET /packages":               d.showPackages,
		"GET /workloads":              d.showWorkloads,
		"GET /targets":                d.showTargets,
		"GET /target":                 d.showTarget,
		"GET /enqueue":                d.showEnqueue,
		"POST /enqueue":               d.applyEnqueue,
		"GET /rescan":                 d.showRescan,
		"POST /rescan":                d.applyRescan,
		"GET /scanners":               d.showScanners,
		"GET /retries":                d.showRetries,
		"GET /holds":                  d.showHolds,
		"GET /hold":                   d.showHold,
		"GET /holds/review":           d.showReview,
		"POST /holds/review":          d.updateReview,
		"POST /holds/apply":           d.applyReview,
		"/":                           showNotFound,
	}
}

// setAttachmentHeaders makes the browser save the response instead of rendering it.
func setAttachmentHeaders(w http.ResponseWriter, filename, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
}

func (d *dashboard) adaptHandler(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := r.ParseForm(); err != nil {
			d.showError(w, r, newRequestError(http.StatusBadRequest, "the request cannot be read: %v", err))
		} else if err := handle(w, r); err != nil {
			d.showError(w, r, err)
		}
	}
}
