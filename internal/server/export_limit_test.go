package server

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestLimitExports_BoundsSlowReadersOfOneCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var startedCount, rejectedCount atomic.Int64
		unblock := make(chan struct{})
		defer close(unblock)
		handler := limitExports(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			startedCount.Add(1)
			<-unblock
		}))
		send := func(path string) {
			go func() {
				recorder := httptest.NewRecorder()
				handler.ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
				if recorder.Code == http.StatusTooManyRequests {
					rejectedCount.Add(1)
				}
			}()
			synctest.Wait()
		}

		for range 200 {
			send("/api/v1/coverage")
		}
		require.EqualValues(t, maxExportsPerCaller, startedCount.Load())
		send("/api/v1/status")
		require.EqualValues(t, maxExportsPerCaller+1, startedCount.Load())

		unblock <- struct{}{}
		synctest.Wait()
		require.EqualValues(t, maxExportsPerCaller+2, startedCount.Load(), "a waiting export starts when another ends")

		time.Sleep(exportWaitTimeout)
		synctest.Wait()
		require.EqualValues(t, 200-maxExportsPerCaller-1, rejectedCount.Load())
	})
}
