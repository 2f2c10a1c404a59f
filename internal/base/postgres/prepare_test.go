package postgres_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/queries"
	"github.com/weirq/weir/schema"
)

func TestOpen_PreparesHotStatementsOnBusyConnection(t *testing.T) {
	t.Parallel()
	pool := pgtest.Open(t, pgtest.EmptyURL(t))
	preparedAfterUse := func() (n int) {
		for range 100 {
			require.NoError(t, pool.QueryRow(t.Context(), "SELECT count(*) FROM pg_prepared_statements").Scan(&n))
		}
		return n
	}
	require.Zero(t, preparedAfterUse())
	require.NoError(t, schema.Migrate(t.Context(), pool))
	require.Len(t, queries.ListHotStatements(), preparedAfterUse())
}
