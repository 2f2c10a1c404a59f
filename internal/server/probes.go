package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/weirq/weir/schema"
)

const readyTimeout = 3 * time.Second

func serveLiveness(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// serveReadiness succeeds while the database responds and has this release's tables. It is
// unauthenticated, so it omits the cause.
func (s *site) serveReadiness(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	if schema.Check(ctx, s.Pool) != nil {
		http.Error(w, "the database is not ready; `weir doctor` says why", http.StatusServiceUnavailable)
		return
	}
	serveLiveness(w, r)
}
