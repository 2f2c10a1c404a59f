package server_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/servertest"
)

// startServer serves an installation with one external source, "ci".
func startServer(t *testing.T) *servertest.Server {
	t.Helper()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, "sources: {ci: {driver: external, platform: github}}")
	return servertest.Start(t, pool)
}

func enqueueTargets(t *testing.T, s *servertest.Server, n int) []string {
	t.Helper()
	targets := make([]string, n)
	for i := range targets {
		targets[i] = fmt.Sprintf(`job %d "$(false)" <b>`, i)
	}
	_, err := service.New(s.Pool, service.Options{Direct: true}).Enqueue(t.Context(), targets, weirtype.EnqueueOptions{Source: "ci"})
	require.NoError(t, err)
	return targets
}

func readCounts(t *testing.T, s *servertest.Server) queue.Counts {
	t.Helper()
	groups, err := queue.Count(t.Context(), s.Pool)
	require.NoError(t, err)
	return groups[queue.Group{Source: "ci", Kind: queue.KindDigest, Scanner: "default"}]
}

func decodeResponse[T any](t *testing.T, reply servertest.Reply) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(reply.Body), &value), reply.Body)
	return value
}

func execSQL(t *testing.T, s *servertest.Server, sql string) {
	t.Helper()
	_, err := s.Pool.Exec(t.Context(), sql)
	require.NoError(t, err)
}

func queryInt(t *testing.T, s *servertest.Server, sql string) (n int) {
	t.Helper()
	require.NoError(t, s.Pool.QueryRow(t.Context(), sql).Scan(&n))
	return n
}
