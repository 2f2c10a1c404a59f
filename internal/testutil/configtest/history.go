package configtest

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/queries"
)

// RetireQueries records that an earlier config listed the queries for a published source.
func RetireQueries(t testing.TB, pool *pgxpool.Pool, source string, retired ...string) {
	t.Helper()
	require.NoError(t, queries.New(pool).RecordQueryHistory(t.Context(), retired, source))
}
