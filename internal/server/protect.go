package server

import (
	"net/http"
	"time"

	"github.com/weirq/weir/internal/server/api"
)

const (
	// contentPolicy allows same-origin resources, and no inline script or style.
	contentPolicy = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
	// writeTimeout bounds each write, not the response, which may be a long-poll or a stream.
	writeTimeout = time.Minute
)

// protectRequests sets security headers on every response, rejects cross-origin writes
// from browsers, and disconnects clients that stop reading.
func protectRequests(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	origins.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		api.WriteProblem(w, http.StatusForbidden, "a page from another origin may not change anything here")
	}))
	next = origins.Handler(next)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")

		writer := deadlineWriter{w}
		defer writer.setDeadline(writeTimeout) // for what net/http still has buffered
		next.ServeHTTP(writer, r)
	})
}

type deadlineWriter struct{ http.ResponseWriter }

func (g deadlineWriter) Write(p []byte) (int, error) {
	g.setDeadline(writeTimeout)
	defer g.setDeadline(0) // HTTP/2 would reset the stream at the deadline, stalled or not
	return g.ResponseWriter.Write(p)
}

// Unwrap serves http.ResponseController.
func (g deadlineWriter) Unwrap() http.ResponseWriter { return g.ResponseWriter }

func (g deadlineWriter) setDeadline(timeout time.Duration) {
	var deadline time.Time
	if timeout > 0 {
		deadline = time.Now().Add(timeout)
	}
	_ = http.NewResponseController(g.ResponseWriter).SetWriteDeadline(deadline) // it fails only once writes do
}
