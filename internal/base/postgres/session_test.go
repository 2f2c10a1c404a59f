package postgres_test

import (
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

func TestPrepareSessions_SetsDefaultIdleTimeout(t *testing.T) {
	t.Parallel()
	url := pgtest.EmptyURL(t)
	readIdleTimeout := func() (value string) {
		pool, err := postgres.Open(t.Context(), url, postgres.PrepareSessions)
		require.NoError(t, err)
		defer pool.Close()
		require.NoError(t, pool.QueryRow(t.Context(), "SHOW idle_in_transaction_session_timeout").Scan(&value))
		return value
	}
	require.Equal(t, "15s", readIdleTimeout())

	admin := pgtest.Open(t, url)
	_, err := admin.Exec(t.Context(), "ALTER DATABASE "+admin.Config().ConnConfig.Database+" SET idle_in_transaction_session_timeout = '1min'")
	require.NoError(t, err)
	require.Equal(t, "1min", readIdleTimeout())
}

func TestPrepareSessions_ForcesReadCommitted(t *testing.T) {
	t.Parallel()
	url := pgtest.EmptyURL(t)
	admin := pgtest.Open(t, url)
	_, err := admin.Exec(t.Context(), "ALTER DATABASE "+admin.Config().ConnConfig.Database+" SET default_transaction_isolation = serializable")
	require.NoError(t, err)

	pool, err := postgres.Open(t.Context(), url, postgres.PrepareSessions)
	require.NoError(t, err)
	defer pool.Close()
	var level string
	require.NoError(t, pool.QueryRow(t.Context(), "SHOW transaction_isolation").Scan(&level))
	require.Equal(t, "read committed", level)
}

func TestOpen_OverridesExecModesThatCannotSendJSON(t *testing.T) {
	t.Parallel()
	databaseURL, err := url.Parse(pgtest.EmptyURL(t))
	require.NoError(t, err)
	for _, mode := range []string{"exec", "simple_protocol"} {
		query := databaseURL.Query()
		query.Set("default_query_exec_mode", mode)
		query.Set("application_name", "pool_max_conns")
		databaseURL.RawQuery = query.Encode()
		pool, err := postgres.Open(t.Context(), databaseURL.String())
		require.NoError(t, err)
		_, err = pool.Exec(t.Context(), "SELECT $1::json", []byte("{}"))
		pool.Close()
		require.NoError(t, err, mode)
		require.EqualValues(t, 16, pool.Config().MaxConns)
	}
}

func TestOpen_AcceptsPoolerOverride(t *testing.T) {
	t.Parallel()
	databaseURL, err := url.Parse(pgtest.EmptyURL(t))
	require.NoError(t, err)
	open := func(value string) (*pgxpool.Pool, error) {
		query := databaseURL.Query()
		query.Set("weir_pooler", value)
		databaseURL.RawQuery = query.Encode()
		return postgres.Open(t.Context(), databaseURL.String(), postgres.PrepareSessions)
	}
	for value, expected := range map[string]string{"true": "0", "false": "15s"} {
		pool, err := open(value)
		require.NoError(t, err)
		var timeout string
		err = pool.QueryRow(t.Context(), "SHOW idle_in_transaction_session_timeout").Scan(&timeout)
		pool.Close()
		require.NoError(t, err)
		require.Equal(t, expected, timeout)
	}
	_, err = open("perhaps")
	require.ErrorContains(t, err, "true or false")
}
