package configstore_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

const (
	oldFile = "sources: {hub: {queries: [old]}}"
	newFile = "sources: {hub: {queries: [new]}}"
)

// startNode starts a node, and returns the configuration that it finds and its log.
func startNode(t *testing.T, pool *pgxpool.Pool, id string, file *config.Config) (*config.Config, string) {
	t.Helper()
	var log strings.Builder
	_, err := configstore.PublishAtStart(t.Context(), pool, slog.New(slog.NewTextHandler(&log, nil)), configstore.Node{ID: id}, file)
	require.NoError(t, err)
	cfg, _, err := configstore.Current(t.Context(), pool)
	require.NoError(t, err)
	return cfg, log.String()
}

func TestPublishAtStart_KeepsTheConfigWithoutAFile(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	actual, _ := startNode(t, pool, "one", nil)
	require.Equal(t, parseConfig(t, string(config.Shipped())), actual)

	publishConfig(t, pool, newFile)
	actual, _ = startNode(t, pool, "one", nil)
	require.Equal(t, parseConfig(t, newFile), actual)
}

func TestPublishAtStart_SkipsASupersededFileWhileOtherNodesRun(t *testing.T) {
	t.Parallel()
	const expireHeartbeatsSQL = "UPDATE weir.nodes SET seen_at = now() - interval '1 hour'"
	other := configstore.Node{ID: "other"}
	for name, c := range map[string]struct {
		beforeRestart func(*testing.T, *pgxpool.Pool)
		expected      string
	}{
		"alive":             {func(*testing.T, *pgxpool.Pool) {}, newFile},
		"left":              {func(t *testing.T, pool *pgxpool.Pool) { require.NoError(t, other.Leave(t.Context(), pool)) }, oldFile},
		"heartbeat expired": {func(t *testing.T, pool *pgxpool.Pool) { execSQL(t, pool, expireHeartbeatsSQL) }, oldFile},
		"heartbeat resumed": {func(t *testing.T, pool *pgxpool.Pool) {
			execSQL(t, pool, expireHeartbeatsSQL)
			require.NoError(t, other.Heartbeat(t.Context(), pool))
		}, newFile},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pool := pgtest.Pool(t)
			startNode(t, pool, "restarting", parseConfig(t, oldFile))
			actual, log := startNode(t, pool, other.ID, parseConfig(t, newFile))
			require.Equal(t, parseConfig(t, newFile), actual, "a file that is new is always published")
			require.Contains(t, log, "query=old rows=0")
			c.beforeRestart(t, pool)

			actual, log = startNode(t, pool, "restarting", parseConfig(t, oldFile))

			require.Equal(t, parseConfig(t, c.expected), actual)
			require.Equal(t, c.expected == newFile, strings.Contains(log, "superseded"))
			require.Equal(t, c.expected == newFile, publishConfig(t, pool, oldFile).Changed, "Publish also accepts a superseded file")
		})
	}
}
