package pgtest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/schema"
)

func TestPool_ReturnsMigratedIsolatedDatabase(t *testing.T) {
	t.Parallel()
	for range 2 {
		pool := pgtest.Pool(t)
		require.NoError(t, schema.Check(t.Context(), pool))
		_, err := pool.Exec(t.Context(), "CREATE TABLE mine ()")
		require.NoError(t, err)
	}
}

func TestDatabase_IsDroppedAfterTest(t *testing.T) {
	t.Parallel()
	var url string
	t.Run("user", func(t *testing.T) { url = pgtest.URL(t) })
	_, err := postgres.Open(t.Context(), url)
	require.ErrorContains(t, err, "does not exist")
}
