package server

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

// blockedWriter is a client that reads nothing until unblock is closed.
type blockedWriter struct {
	http.ResponseWriter
	unblock chan struct{}
}

func (w blockedWriter) Write(p []byte) (int, error) {
	<-w.unblock
	return len(p), nil
}

func TestLimitReads_BoundsQueriesAndIgnoresSlowReaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var startedCount atomic.Int64
		queryDone, unblock := make(chan struct{}), make(chan struct{})
		defer close(unblock)
		handler := limitReads(4, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			startedCount.Add(1)
			<-queryDone
			_, _ = w.Write([]byte("line"))
		}))
		send := func(method, path string) {
			go handler.ServeHTTP(blockedWriter{httptest.NewRecorder(), unblock}, httptest.NewRequestWithContext(t.Context(), method, path, nil))
			synctest.Wait()
		}

		for range 200 {
			send(http.MethodGet, "/api/v1/coverage")
		}
		require.EqualValues(t, 4, startedCount.Load())
		send(http.MethodPost, "/api/v1/claims")
		send(http.MethodGet, "/api/v1/claims/outstanding")
		require.EqualValues(t, 6, startedCount.Load(), "scanners do not wait for reads")

		close(queryDone)
		synctest.Wait()
		require.EqualValues(t, 202, startedCount.Load(), "a blocked write holds no slot")
	})
}
