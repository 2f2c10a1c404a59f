package e2e_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/registrytest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestServe_QueuesEveryImageOfEveryVendor(t *testing.T) {
	t.Parallel()
	sources, imageCount := "sources:\n", 0
	for vendor, emulate := range registrytest.Vendors() {
		r := registrytest.Start(t)
		for i := range 9 {
			r.PushImage(fmt.Sprint("team/app", i/3), fmt.Sprint("v", i), fmt.Sprint(vendor, i), "linux/amd64")
			imageCount++
		}
		emulate(r)
		sources += r.Source(vendor, "queries: ['team/*']")
	}
	url := pgtest.URL(t)
	w, pool := weirtest.New(t).WithDatabase(url), pgtest.Open(t, url)
	w.Apply(sources)
	w.Serve()
	testutil.WaitUntil(t, "every image to be queued", func() bool {
		var queuedCount int
		require.NoError(t, pool.QueryRow(t.Context(), "SELECT count(*) FROM weir.target_queue WHERE kind = 'digest'").Scan(&queuedCount))
		return queuedCount == imageCount
	})
}

// net/http logs the bytes that follow a reply's Content-Length, then closes the connection.
func TestServe_LogsNoBytesOfAnOverlongReply(t *testing.T) {
	t.Parallel()
	const secret = "planted-bearer"
	r := registrytest.Start(t)
	closed := make(chan struct{}, 1)
	r.Intercept("/_catalog", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"+secret)
		_, _ = conn.Read(make([]byte, 1))
		select {
		case closed <- struct{}{}:
		default:
		}
	})
	w := weirtest.New(t).WithDatabase(pgtest.URL(t))
	w.Apply("sources:\n" + r.Source("own", "queries: ['team/*']"))
	node, _ := w.Serve("--log-level", "debug")
	testutil.WaitUntil(t, "the client to close the connection", func() bool { return len(closed) > 0 })
	node.Stop()
	require.NotContains(t, node.Stderr()+node.Stdout(), secret)
}
