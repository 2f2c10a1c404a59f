package backup_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/postgres/backup"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/schema"
)

// describeSchema lists every object of the schema with its OID, so it changes if one is recreated.
const describeSchema = `SELECT coalesce(string_agg(objid::text, ',' ORDER BY objid), 'none') FROM pg_depend WHERE refobjid = to_regnamespace('weir')`

func execSQL(t *testing.T, databaseURL, sql string) {
	t.Helper()
	pool := pgtest.Open(t, databaseURL)
	defer pool.Close()
	_, err := pool.Exec(t.Context(), sql)
	require.NoError(t, err)
}

func queryString(t *testing.T, databaseURL, sql string) (value string) {
	t.Helper()
	pool := pgtest.Open(t, databaseURL)
	defer pool.Close()
	require.NoError(t, pool.QueryRow(t.Context(), sql).Scan(&value))
	return value
}

func dumpDatabase(t *testing.T, databaseURL string) []byte {
	t.Helper()
	var dump bytes.Buffer
	require.NoError(t, backup.Write(t.Context(), databaseURL, &dump))
	return dump.Bytes()
}

func restoreDump(t *testing.T, databaseURL string, dump []byte) error {
	t.Helper()
	path := filepath.Join(t.TempDir(), "weir.dump")
	require.NoError(t, os.WriteFile(path, dump, 0o600))
	file, err := backup.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Restore(t.Context(), databaseURL)
}

func loadSchema1(t *testing.T, databaseURL string) {
	t.Helper()
	script, err := os.ReadFile("../../../../schema/testdata/schema1/dump.sql")
	require.NoError(t, err)
	execSQL(t, databaseURL, string(script))
}

const describeQueueSQL = `SELECT concat_ws(' ', count(*), md5(string_agg(concat(id, target, status), '' ORDER BY id)), (SELECT count(*) FROM weir.results))
FROM weir.target_queue`

func TestRestore_LoadsSchema1IntoMigratedDatabaseWithoutData(t *testing.T) {
	t.Parallel()
	originalURL, restoredURL := pgtest.EmptyURL(t), pgtest.URL(t)
	loadSchema1(t, originalURL)
	dump := dumpDatabase(t, originalURL)

	require.NoError(t, restoreDump(t, restoredURL, dump))
	require.NoError(t, schema.Migrate(t.Context(), pgtest.Open(t, restoredURL)))
	require.Equal(t, queryString(t, originalURL, describeQueueSQL), queryString(t, restoredURL, describeQueueSQL))
	require.ErrorContains(t, restoreDump(t, restoredURL, dump), "nothing was restored: the database already has data")
}

func TestRestore_NeedsOnlySchemaOwnershipAndKeepsFunctionsRevoked(t *testing.T) {
	t.Parallel()
	role, originalURL := "weir_"+strings.ToLower(rand.Text()), pgtest.URL(t)
	execSQL(t, originalURL, "CREATE ROLE "+role+" LOGIN PASSWORD 'secret'")
	admin := pgtest.Open(t, originalURL)
	t.Cleanup(func() { _, _ = admin.Exec(context.WithoutCancel(t.Context()), "DROP ROLE "+role) })
	restoredURL, err := url.Parse(pgtest.EmptyURL(t))
	require.NoError(t, err)
	execSQL(t, restoredURL.String(), "CREATE SCHEMA weir AUTHORIZATION "+role)
	restoredURL.User = url.UserPassword(role, "secret")

	require.NoError(t, restoreDump(t, restoredURL.String(), dumpDatabase(t, originalURL)))
	const listRevoked = `SELECT string_agg(proname, ' ' ORDER BY proname) FROM pg_proc
		WHERE pronamespace = 'weir'::regnamespace AND NOT has_function_privilege('public', oid, 'EXECUTE')`
	require.Contains(t, queryString(t, originalURL, listRevoked), "enqueue")
	require.Equal(t, queryString(t, originalURL, listRevoked), queryString(t, restoredURL.String(), listRevoked))
}

func TestRestore_ChangesNothingOnFailure(t *testing.T) {
	t.Parallel()
	originalURL, restoredURL := pgtest.URL(t), pgtest.URL(t)
	intact := dumpDatabase(t, originalURL)
	execSQL(t, originalURL, "INSERT INTO weir.schema_version (version_id, is_applied) VALUES (99, true)")
	expected := queryString(t, restoredURL, describeSchema)

	for message, dump := range map[string][]byte{
		"is not a backup":                  []byte("SELECT 1;"),
		"nothing was restored: pg_restore": intact[:len(intact)-20],
		"schema version 99":                dumpDatabase(t, originalURL),
	} {
		require.ErrorContains(t, restoreDump(t, restoredURL, dump), message)
		require.Equal(t, expected, queryString(t, restoredURL, describeSchema), message)
	}

	execSQL(t, restoredURL, "INSERT INTO weir.nodes (id, version, seen_at) VALUES ('a', '1', now() + '1 hour')")
	require.ErrorContains(t, restoreDump(t, restoredURL, intact), "stop `weir serve`")
	require.Equal(t, expected, queryString(t, restoredURL, describeSchema))
}

func TestWrite_RejectsDatabaseWithoutTables(t *testing.T) {
	t.Parallel()
	require.ErrorContains(t, backup.Write(t.Context(), pgtest.EmptyURL(t), &bytes.Buffer{}), "nothing to back up")
}
