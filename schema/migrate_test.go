package schema_test

import (
	"crypto/rand"
	"io/fs"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/schema"
)

func execSQL(t *testing.T, pool *pgxpool.Pool, sql string, args ...any) {
	t.Helper()
	_, err := pool.Exec(t.Context(), sql, args...)
	require.NoError(t, err)
}

func countRows(t *testing.T, pool *pgxpool.Pool, from string) (n int) {
	t.Helper()
	require.NoError(t, pool.QueryRow(t.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

func TestVersion_IsNewestMigration(t *testing.T) {
	t.Parallel()
	directories, err := fs.Glob(schema.Files, "migrations/*")
	require.NoError(t, err)
	require.Len(t, directories, schema.Version)
}

func TestMigrate_IsIdempotent(t *testing.T) {
	t.Parallel()
	pool := pgtest.Open(t, pgtest.EmptyURL(t))
	require.ErrorIs(t, schema.Check(t.Context(), pool), schema.ErrNotMigrated)
	require.NoError(t, schema.Migrate(t.Context(), pool))
	require.NoError(t, schema.Check(t.Context(), pool))
	relations, versions := countRows(t, pool, "pg_class"), countRows(t, pool, "weir.schema_version")

	require.NoError(t, schema.Migrate(t.Context(), pool))
	require.Equal(t, relations, countRows(t, pool, "pg_class"))
	require.Equal(t, versions, countRows(t, pool, "weir.schema_version"))
	require.Zero(t, countRows(t, pool, "pg_class WHERE relnamespace = 'public'::regnamespace"))
}

func TestMigrate_RunsConcurrently(t *testing.T) {
	t.Parallel()
	dbURL := pgtest.EmptyURL(t)
	pools := []*pgxpool.Pool{pgtest.Open(t, dbURL), pgtest.Open(t, dbURL), pgtest.Open(t, dbURL)}
	var nodes errgroup.Group
	for _, pool := range pools {
		nodes.Go(func() error { return schema.Migrate(t.Context(), pool) })
	}
	require.NoError(t, nodes.Wait())
	require.Equal(t, schema.Version, countRows(t, pools[0], "weir.schema_version WHERE version_id > 0"))
}

func TestMigrate_WaitsForLockDespiteLockTimeout(t *testing.T) {
	t.Parallel()
	other := pgtest.Open(t, pgtest.EmptyURL(t))
	lock, err := other.Begin(t.Context())
	require.NoError(t, err)
	defer lock.Rollback(t.Context())
	_, err = lock.Exec(t.Context(), "SELECT pg_advisory_xact_lock(x'77656972'::int)")
	require.NoError(t, err)

	config := other.Config()
	config.MaxConns = 1
	config.ConnConfig.RuntimeParams["search_path"] = "pg_catalog"
	config.ConnConfig.RuntimeParams["lock_timeout"] = "500ms"
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	var node errgroup.Group
	node.Go(func() error { return schema.Migrate(t.Context(), pool) })

	testutil.WaitUntil(t, "the migration to wait longer than lock_timeout", func() bool {
		return countRows(t, other, `pg_stat_activity
			WHERE datname = current_database() AND wait_event = 'advisory' AND query_start < now() - interval '700ms'`) == 1
	})
	require.NoError(t, lock.Rollback(t.Context()))
	require.NoError(t, node.Wait())
}

func TestMigrate_RejectsNewerSchema(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	execSQL(t, pool, "INSERT INTO weir.schema_version (version_id, is_applied) VALUES ($1, true)", schema.Version+1)
	require.ErrorContains(t, schema.Migrate(t.Context(), pool), "upgrade Weir")
	require.ErrorContains(t, schema.Check(t.Context(), pool), "upgrade Weir")
}

func TestMigrate_NeedsNoSuperuser(t *testing.T) {
	t.Parallel()
	for name, grant := range map[string]string{
		"with CREATE on the database": "GRANT CREATE ON DATABASE {database} TO {role}",
		"owning only the schema":      "CREATE SCHEMA weir AUTHORIZATION {role}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dbURL := pgtest.EmptyURL(t)
			admin := pgtest.Open(t, dbURL)
			role, password := "weir_test_"+strings.ToLower(rand.Text()), rand.Text()
			execSQL(t, admin, "CREATE ROLE "+role+" LOGIN PASSWORD '"+password+"'")
			defer execSQL(t, admin, "DROP OWNED BY "+role+" CASCADE; DROP ROLE "+role)
			u, err := url.Parse(dbURL)
			require.NoError(t, err)
			u.User = url.UserPassword(role, password)
			pool := pgtest.Open(t, u.String())

			require.ErrorContains(t, schema.Migrate(t.Context(), pool), "permission denied")
			execSQL(t, admin, strings.NewReplacer("{role}", role, "{database}", u.Path[1:]).Replace(grant))
			require.NoError(t, schema.Migrate(t.Context(), pool))
			require.NoError(t, schema.Check(t.Context(), pool))
		})
	}
}

func TestMigrate_IgnoresApplicationRiverTables(t *testing.T) {
	t.Parallel()
	pool := pgtest.Open(t, pgtest.EmptyURL(t))
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), nil)
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)
	execSQL(t, pool, "INSERT INTO public.river_job (kind, args, max_attempts) VALUES ('theirs', '{}', 1)")
	const public = "pg_class WHERE relnamespace = 'public'::regnamespace"
	relations := countRows(t, pool, public)

	require.NoError(t, schema.Migrate(t.Context(), pool))
	require.Equal(t, relations, countRows(t, pool, public))
	require.Equal(t, 1, countRows(t, pool, "public.river_job"))
	require.Zero(t, countRows(t, pool, "weir.river_job"))
	require.Equal(t, countRows(t, pool, "public.river_migration"), countRows(t, pool, "weir.river_migration"))
}
