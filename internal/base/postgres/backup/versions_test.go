//go:build integration

package backup_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/internal/base/postgres/pgbin"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

func TestIntegrationRestore_MovesDataBetweenMajorVersions(t *testing.T) {
	pg18 := os.Getenv("WEIR_TEST_PG18_BIN")
	require.NotEmpty(t, pg18, "run make test-integration")
	oldServer := pgtest.StartCluster(t, embedded.Options{})
	loadSchema1(t, oldServer.URL())
	expected, dump := queryString(t, oldServer.URL(), describeQueueSQL), dumpDatabase(t, oldServer.URL())
	defaultVersionURL := pgtest.EmptyURL(t)

	t.Setenv(pgbin.EnvDirectory, pg18)
	newServer := pgtest.StartCluster(t, embedded.Options{})
	require.NoError(t, restoreDump(t, newServer.URL(), dump))
	require.Equal(t, expected, queryString(t, newServer.URL(), describeQueueSQL))

	// Client programs that are newer than the server.
	require.NoError(t, restoreDump(t, defaultVersionURL, dumpDatabase(t, oldServer.URL())))
	require.Equal(t, expected, queryString(t, defaultVersionURL, describeQueueSQL))
}
