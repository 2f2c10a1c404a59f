package server

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/server/api"
)

const (
	maxExportsPerCaller = 4
	exportWaitTimeout   = time.Minute
)

// limitExports bounds each caller's concurrent coverage exports. An export holds pages of
// several MB until its client has read them, and delays other reads while it queries.
func limitExports(next http.Handler) http.Handler {
	exportPaths := []string{weirtype.APIPrefix + "/coverage", weirtype.APIPrefix + "/coverage/bundle", "/coverage.zip"}
	var (
		mutex      sync.Mutex
		semaphores = map[string]chan struct{}{}
	)
	getSemaphore := func(callerName string) chan struct{} {
		mutex.Lock()
		defer mutex.Unlock()
		if semaphores[callerName] == nil {
			semaphores[callerName] = make(chan struct{}, maxExportsPerCaller)
		}
		return semaphores[callerName]
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains(exportPaths, r.URL.Path) {
			next.ServeHTTP(w, r)
			return
		}
		semaphore := getSemaphore(auth.GetPrincipal(r.Context()).Name)
		select {
		case semaphore <- struct{}{}:
			defer func() { <-semaphore }()
			next.ServeHTTP(w, r)
		case <-time.After(exportWaitTimeout):
			api.WriteProblem(w, http.StatusTooManyRequests,
				fmt.Sprintf("this token has had %d coverage exports in progress for %s; retry when one has ended", maxExportsPerCaller, exportWaitTimeout))
		case <-r.Context().Done():
			api.WriteProblem(w, http.StatusServiceUnavailable, "the request was cancelled while it waited for other coverage exports")
		}
	})
}
