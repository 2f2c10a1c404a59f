// Package pgtest gives each test a PostgreSQL database of its own.
package pgtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/postgres"
)

// Pool returns a pool on a new, migrated database. Both are removed when the test ends.
func Pool(t testing.TB) *pgxpool.Pool {
	t.Helper()
	return Open(t, URL(t))
}

// Open returns a pool on dbURL that is closed when the test ends.
func Open(t testing.TB, dbURL string) *pgxpool.Pool {
	t.Helper()
	pool, err := postgres.Open(context.WithoutCancel(t.Context()), dbURL)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// URL returns the URL of a new, migrated database, dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	server := getServerURL(t)
	return cloneDatabase(t, server, ensureTemplate(t, server))
}

// EmptyURL is like URL, but the database is not migrated.
func EmptyURL(t testing.TB) string {
	t.Helper()
	return cloneDatabase(t, getServerURL(t), "template0")
}

func getServerURL(t testing.TB) string {
	t.Helper()
	server, err := Server()
	require.NoError(t, err)
	return server
}

func cloneDatabase(t testing.TB, server, template string) string {
	t.Helper()
	name := "weir_test_" + strings.ToLower(rand.Text())
	execOnce(t, server, "CREATE DATABASE "+name+" TEMPLATE "+template)
	t.Cleanup(func() { execOnce(t, server, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)") })
	return withDatabase(t, server, name)
}

// execOnce runs a statement on a connection of its own, so that a test holds
// none of the server's connections between its setup and its cleanup.
func execOnce(t testing.TB, server, statement string) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	conn, err := pgx.Connect(ctx, server)
	require.NoError(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	require.NoError(t, err)
}

func withDatabase(t testing.TB, server, name string) string {
	t.Helper()
	u, err := url.Parse(server)
	require.NoError(t, err)
	u.Path = "/" + name
	return u.String()
}
