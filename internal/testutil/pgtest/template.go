package pgtest

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/schema"
)

// ensureTemplate returns the name of a migrated database to clone, building it if the
// server has none for these migrations. It is renamed last, so an
// interrupted build is never cloned.
func ensureTemplate(t testing.TB, server string) string {
	t.Helper()
	ctx := t.Context()
	hash := hashSchemaFiles(t)
	name := fmt.Sprintf("weir_template_%08x", hash)

	conn, err := pgx.Connect(ctx, server)
	require.NoError(t, err)
	defer conn.Close(ctx)
	exec := func(statement string, args ...any) {
		_, err := conn.Exec(ctx, statement, args...)
		require.NoError(t, err)
	}

	exec("SELECT pg_advisory_lock($1)", int64(hash))
	var exists bool
	require.NoError(t, conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)", name).Scan(&exists))
	if exists {
		return name
	}

	draft := name + "_draft"
	exec("DROP DATABASE IF EXISTS " + draft + " WITH (FORCE)")
	exec("CREATE DATABASE " + draft + " TEMPLATE template0")
	pool, err := postgres.Open(ctx, withDatabase(t, server, draft))
	require.NoError(t, err)
	err = schema.Migrate(ctx, pool)
	pool.Close()
	require.NoError(t, err)
	exec("ALTER DATABASE " + draft + " ALLOW_CONNECTIONS false")
	exec("ALTER DATABASE " + draft + " RENAME TO " + name)
	return name
}

func hashSchemaFiles(t testing.TB) uint32 {
	t.Helper()
	files, err := fs.Glob(schema.Files, "migrations/*/*.sql")
	require.NoError(t, err)
	functions, err := fs.Glob(schema.Files, "functions/*.sql")
	require.NoError(t, err)
	hash := sha256.New()
	for _, file := range append(files, functions...) {
		script, err := schema.Files.ReadFile(file)
		require.NoError(t, err)
		fmt.Fprintf(hash, "%s\x00%s\x00", file, script)
	}
	return binary.BigEndian.Uint32(hash.Sum(nil))
}
