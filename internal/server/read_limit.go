package server

import (
	"net/http"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// limitReads lets at most maxReads GET requests query the database concurrently, so that
// claims always find a connection. A request releases its slot while it writes, so a
// slow reader does not delay other readers.
func limitReads(maxReads int, next http.Handler) http.Handler {
	semaphore := make(chan struct{}, maxReads)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
		if !isRead || r.URL.Path == metricsPath || strings.HasPrefix(r.URL.Path, weirtype.APIPrefix+"/claims/") {
			next.ServeHTTP(w, r)
			return
		}
		semaphore <- struct{}{}
		defer func() { <-semaphore }()
		next.ServeHTTP(yieldingWriter{w, semaphore}, r)
	})
}

// yieldingWriter releases its request's semaphore slot during each write.
type yieldingWriter struct {
	http.ResponseWriter
	semaphore chan struct{}
}

func (w yieldingWriter) Write(p []byte) (int, error) {
	<-w.semaphore
	defer func() { w.semaphore <- struct{}{} }()
	return w.ResponseWriter.Write(p)
}

// Unwrap serves http.ResponseController.
func (w yieldingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
