package server_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/servertest"
)

const longPoll = `{"wait_seconds":60,"lease_seconds":600}`

// startLongPolls starts n long-polls, and returns once the server has all of them.
func startLongPolls(t *testing.T, s *servertest.Server, token string, n int) <-chan servertest.Reply {
	t.Helper()
	replies := make(chan servertest.Reply, n)
	for range n {
		go func() { replies <- s.Do(token, "POST /api/v1/claims", longPoll) }()
	}
	waitForLongPolls(t, s, n)
	return replies
}

func waitForLongPolls(t *testing.T, s *servertest.Server, n int) {
	t.Helper()
	viewer, line := s.Token(weirtype.RoleViewer), fmt.Sprintf("\nweir_long_polls %d\n", n)
	testutil.WaitUntil(t, line, func() bool { return strings.Contains(s.Do(viewer, "GET /metrics", "").Body, line) })
}

func TestLongPoll_HoldsNoDatabaseConnection(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	const waiterCount = 1000
	replies := startLongPolls(t, s, s.Token(weirtype.RoleScanner), waiterCount)

	testutil.WaitUntil(t, "an idle pool", func() bool { return s.Pool.Stat().AcquiredConns() == 0 })
	require.Empty(t, replies)
	sessions := queryInt(t, s, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'")
	require.LessOrEqual(t, sessions, int(s.Pool.Stat().MaxConns())+1, "the pool and one listener")

	targets := enqueueTargets(t, s, 50)
	var claimed []string
	for range targets {
		claimed = append(claimed, decodeResponse[weirtype.ClaimsBody](t, <-replies).Claims[0].Target)
	}
	require.ElementsMatch(t, targets, claimed)

	s.Stop()
	for range waiterCount - len(targets) {
		require.Equal(t, http.StatusServiceUnavailable, (<-replies).Status, "a shutdown ends the remaining long-polls")
	}
}

func TestClaim_LeaseExpiresAfterClientDisconnect(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	token := s.Token(weirtype.RoleScanner)
	sendLongPoll := func() net.Conn {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
		require.NoError(t, err)
		_, err = fmt.Fprintf(conn, "POST /api/v1/claims HTTP/1.1\r\nHost: weir\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", token, len(longPoll), longPoll)
		require.NoError(t, err)
		return conn
	}

	waiting := sendLongPoll()
	waitForLongPolls(t, s, 1)
	require.NoError(t, waiting.Close())
	waitForLongPolls(t, s, 0)
	enqueueTargets(t, s, 1)
	require.Equal(t, queue.Counts{Pending: 1}, readCounts(t, s), "a client that disconnects during the wait claims nothing")

	served := sendLongPoll()
	_, err := served.Read(make([]byte, 1))
	require.NoError(t, err)
	require.NoError(t, served.Close())
	require.Equal(t, queue.Counts{Leased: 1}, readCounts(t, s))

	execSQL(t, s, "UPDATE weir.leases SET expires_at = now()")
	claims := decodeResponse[weirtype.ClaimsBody](t, s.Do(token, "POST /api/v1/claims", longPoll)).Claims
	require.Len(t, claims, 1)
	require.Equal(t, 2, claims[0].Attempt)
}

func TestLongPoll_EndsOnRevocation(t *testing.T) {
	t.Parallel()
	for _, targetCount := range []int{0, 1} {
		s := startServer(t)
		token := s.Token(weirtype.RoleScanner)
		replies := startLongPolls(t, s, token, 1)

		_, err := auth.RevokeToken(t.Context(), s.Pool, token)
		require.NoError(t, err)
		enqueueTargets(t, s, targetCount)
		require.Equal(t, http.StatusUnauthorized, (<-replies).Status)
		require.Equal(t, queue.Counts{Pending: int64(targetCount)}, readCounts(t, s))
		require.Zero(t, queryInt(t, s, "SELECT coalesce(sum(attempts), 0) FROM weir.targets"))
	}
}
