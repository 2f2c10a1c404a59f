package schema_test

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/servertest"
	"github.com/weirq/weir/schema"
)

// relocatedTables maps a table of schema 1 that a migration has renamed or restructured
// to a query that returns its rows from the current schema, with the columns of schema 1.
var relocatedTables = map[string]string{
	"policy_requests": "SELECT *, 0 AS progress FROM weir.policy_requests",
}

func readFixture(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "schema1", name))
	require.NoError(t, err)
	return data
}

// restoreSchema1 loads the dump into a new database, and extends the leases that were live in it.
func restoreSchema1(t *testing.T) *pgxpool.Pool {
	t.Helper()
	pool := pgtest.Open(t, pgtest.EmptyURL(t))
	execSQL(t, pool, string(readFixture(t, "dump.sql"))+`
		RESET ALL;
		UPDATE weir.leases SET expires_at = now() + '1 hour';
		UPDATE weir.contents SET expires_at = now() + '1 hour' WHERE state = 'submitted'`)
	return pool
}

func upgradeSchema1(t *testing.T) *pgxpool.Pool {
	t.Helper()
	pool := restoreSchema1(t)
	require.ErrorIs(t, schema.Check(t.Context(), pool), schema.ErrNotMigrated)
	require.NoError(t, schema.Migrate(t.Context(), pool))
	return pool
}

func queryStrings(t *testing.T, pool *pgxpool.Pool, sql string, args ...any) []string {
	t.Helper()
	rows, _ := pool.Query(t.Context(), sql, args...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err, sql)
	return values
}

func TestUpgrade_KeepsEverySchema1Row(t *testing.T) {
	t.Parallel()
	pool := restoreSchema1(t)
	columns, expectedRows := map[string]string{}, map[string][]string{}
	readRows := func(table, from string) []string {
		return queryStrings(t, pool, fmt.Sprintf("SELECT to_jsonb(r)::text FROM (SELECT %s FROM %s t) r", columns[table], from))
	}
	// The views are the interface of SQL users, so their rows must not change either.
	for _, table := range queryStrings(t, pool, `SELECT tablename::text FROM pg_tables WHERE schemaname = 'weir'
		UNION ALL VALUES ('targets'), ('counts'), ('fences'), ('policy_log')`) {
		columns[table] = queryStrings(t, pool, `SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
			WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped`, "weir."+table)[0]
		expectedRows[table] = readRows(table, "weir."+table)
	}
	for _, table := range []string{"results", "tags", "policy_events", "retries", "leases", "contents", "credentials", "river_job"} {
		require.NotEmpty(t, expectedRows[table], table)
	}

	require.NoError(t, schema.Migrate(t.Context(), pool))
	for table, expected := range expectedRows {
		from := "weir." + table
		if query, ok := relocatedTables[table]; ok {
			from = "(" + query + ")"
		}
		assert.Subset(t, readRows(table, from), expected, "table %s", table)
	}
}

// describeSchema returns one line per column, constraint, index, view, trigger and function.
// It omits what a dump changes: parentheses in conditions, and blank and comment lines.
const describeSchema = `
	WITH relations AS (SELECT * FROM pg_class WHERE relnamespace = 'weir'::regnamespace)
	SELECT concat_ws(' ', 'relation', relname, relkind, relpersistence, reloptions) FROM relations
	UNION ALL
	SELECT concat_ws(' ', 'column', table_name, column_name, udt_name, collation_name, is_nullable, column_default, is_identity, generation_expression)
	FROM information_schema.columns WHERE table_schema = 'weir'
	UNION ALL
	SELECT concat_ws(' ', 'constraint', conrelid::regclass, conname, translate(pg_get_constraintdef(oid), '()', ''))
	FROM pg_constraint WHERE connamespace = 'weir'::regnamespace AND contype <> 'n'
	UNION ALL
	SELECT pg_get_indexdef(oid) FROM relations WHERE relkind = 'i'
	UNION ALL
	SELECT concat_ws(' ', 'view', relname, pg_get_viewdef(oid)) FROM relations WHERE relkind = 'v'
	UNION ALL
	SELECT translate(pg_get_triggerdef(t.oid), '()', '') FROM pg_trigger t JOIN relations r ON r.oid = t.tgrelid WHERE NOT t.tgisinternal
	UNION ALL
	SELECT regexp_replace(pg_get_functiondef(oid), '\n(--.*)?(?=\n)', '', 'gn') FROM pg_proc WHERE pronamespace = 'weir'::regnamespace AND prokind = 'f'`

func TestUpgrade_SchemaEqualsNewSchema(t *testing.T) {
	t.Parallel()
	expected, actual := queryStrings(t, pgtest.Pool(t), describeSchema), queryStrings(t, upgradeSchema1(t), describeSchema)
	for _, object := range actual {
		assert.True(t, slices.Contains(expected, object), "only in the upgraded schema (is a DROP FUNCTION missing?): %.400s", object)
	}
	for _, object := range expected {
		assert.True(t, slices.Contains(actual, object), "only in a new schema: %.400s", object)
	}
}

func TestUpgrade_TokensAndLeasesStayValid(t *testing.T) {
	t.Parallel()
	type claim struct {
		ID     int64  `json:"id,string"`
		Token  string `json:"token"`
		Target string `json:"target"`
	}
	var fixture struct {
		ScannerToken string `json:"scanner_token"`
		RevokedToken string `json:"revoked_token"`
		Leased       claim  `json:"leased"`
		Reserved     claim  `json:"reserved"`
		Submitted    claim  `json:"submitted"`
	}
	require.NoError(t, json.Unmarshal(readFixture(t, "tokens.json"), &fixture))
	pool := upgradeSchema1(t)
	server := servertest.Start(t, pool)
	require.Equal(t, http.StatusUnauthorized, server.Do(fixture.RevokedToken, "GET /api/v1/status", "").Status)
	scanner, err := client.Dial(server.URL, fixture.ScannerToken)
	require.NoError(t, err)
	defer scanner.Close()

	receipt, err := scanner.Renew(t.Context(), time.Minute, client.Lease{ID: fixture.Leased.ID, Token: fixture.Leased.Token})
	require.NoError(t, err)
	require.Equal(t, []int64{fixture.Leased.ID}, receipt.Accepted)
	for _, c := range []claim{fixture.Leased, fixture.Reserved} {
		receipt, err := scanner.Complete(t.Context(), client.Ack{Lease: client.Lease{ID: c.ID, Token: c.Token}, Outcome: client.Done})
		require.NoError(t, err)
		require.Equal(t, []int64{c.ID}, receipt.Accepted)
		require.Equal(t, 1, countRows(t, pool, fmt.Sprintf("weir.targets WHERE status = 'done' AND id = %d", c.ID)))
	}
	_, digest, _ := strings.Cut(fixture.Submitted.Target, "@")
	require.NoError(t, scanner.IngestContent(t.Context(), digest, fixture.Submitted.Token, []byte(`{}`)))

	claims, err := scanner.Claim(t.Context(), client.ClaimRequest{Sources: []string{"ci"}, Limit: 10})
	require.NoError(t, err)
	require.Len(t, claims, 3)
}

func TestUpgrade_DerivesQueryHistoryAndAuditGroups(t *testing.T) {
	t.Parallel()
	pool := upgradeSchema1(t)
	require.Equal(t, []string{"ci github nightly", "hub docker legacy"},
		queryStrings(t, pool, "SELECT concat_ws(' ', source, platform, query) FROM weir.retired_queries ORDER BY 1"))
	require.Equal(t, []string{"{legacy} true"}, queryStrings(t, pool,
		"SELECT queries::text || ' ' || (entries = (SELECT sum(row_count) FROM weir.policy_apply_groups)) FROM weir.policy_log"))
}

func TestUpgrade_HoldIsReversible(t *testing.T) {
	t.Parallel()
	pool := upgradeSchema1(t)
	operator := client.New(pool)
	defer operator.Close()
	applyFixture := func(name string) client.ApplyOutcome {
		summary, err := operator.Show(bytes.NewReader(readFixture(t, name)))
		require.NoError(t, err)
		outcome, err := operator.Apply(t.Context(), bytes.NewReader(readFixture(t, name)), client.ApplyOptions{Hash: summary.Hash, Reason: "upgrade"})
		require.NoError(t, err)
		return outcome
	}
	held := applyFixture("hold.plan")
	require.Equal(t, client.Duplicate, held.Result)
	coldCount := countRows(t, pool, "weir.targets WHERE status = 'cold'")
	require.Positive(t, coldCount)

	var planned bytes.Buffer
	_, err := operator.PlanReactivation(t.Context(), &planned, client.ReactivationOptions{Hash: held.Hash})
	require.NoError(t, err)
	require.Equal(t, string(readFixture(t, "reactivation.plan")), planned.String())
	require.EqualValues(t, coldCount, applyFixture("reactivation.plan").Changed)

	_, err = operator.Resume(t.Context(), "hub")
	require.NoError(t, err)
	claims, err := operator.Claim(t.Context(), client.ClaimRequest{Sources: []string{"hub"}, Limit: 100})
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(claims), coldCount)
	require.Zero(t, countRows(t, pool, "weir.targets WHERE status IN ('cold', 'pending') AND source = 'hub'"))
}
