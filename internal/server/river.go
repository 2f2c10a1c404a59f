package server

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"riverqueue.com/riverui"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/server/web"
)

const (
	riverPrefix = "/river"
	// riverPolicy adds inline styles, which River UI's components inject. Inline scripts stay forbidden.
	riverPolicy = contentPolicy + "; style-src 'self' 'unsafe-inline'"
	// riverFooter is appended to River UI's page, which has no extension point.
	riverFooter = `<div id="weir-bar" style="position:fixed;right:1rem;bottom:1rem;z-index:100;padding:.5rem 1rem;border-radius:.5rem;background:#1e293b;color:#fff">` +
		`<p id="weir-notice" role="alert"></p><a href="/" style="text-decoration:underline">Back to Weir</a></div>` +
		`<script src="` + web.AssetPrefix + `river.js"></script>`
)

// newRiverUI returns River UI's handler, which has no access control. Its GET routes are read-only.
func (s *site) newRiverUI(ctx context.Context) (http.Handler, error) {
	ui, err := riverui.NewHandler(&riverui.HandlerOpts{
		Endpoints: riverui.NewEndpoints(s.Jobs, nil), Prefix: riverPrefix, Logger: slog.New(errorsOnly{s.Logger.Handler()}),
	})
	if err == nil {
		err = ui.Start(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("start River UI: %w", err)
	}
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", riverPolicy)
		page := &htmlDetector{ResponseWriter: w}
		ui.ServeHTTP(page, r)
		if page.isHTML {
			_, _ = io.WriteString(w, riverFooter) // fails only if the browser has disconnected
		}
	}), weirtype.MaxBodyBytes), nil
}

// htmlDetector detects a complete HTML response and removes its Content-Length, so that more can be written.
type htmlDetector struct {
	http.ResponseWriter
	isHTML bool
}

func (d *htmlDetector) WriteHeader(status int) {
	d.isHTML = status == http.StatusOK && strings.HasPrefix(d.Header().Get("Content-Type"), "text/html")
	if d.isHTML {
		d.Header().Del("Content-Length")
	}
	d.ResponseWriter.WriteHeader(status)
}

// errorsOnly drops River UI's log records below the error level.
type errorsOnly struct{ slog.Handler }

func (h errorsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelError && h.Handler.Enabled(ctx, level)
}
