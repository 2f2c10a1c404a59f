package configstore_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/core/hold"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/coveragetest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/resolvertest"
)

func queryStrings(t *testing.T, pool *pgxpool.Pool, sql string) []string {
	t.Helper()
	rows, _ := pool.Query(t.Context(), sql)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return values
}

func TestRename_HandlesEverySourceColumn(t *testing.T) {
	t.Parallel()
	unhandled := queryStrings(t, pgtest.Pool(t), `
		SELECT c.relname || '.' || a.attname FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
		WHERE c.relnamespace = 'weir'::regnamespace AND c.relkind IN ('r', 'p', 'm') AND a.attname LIKE '%source%'
		  AND (c.relname, a.attname, a.atttypid::regtype::text) NOT IN (
		      SELECT s.table_name, s.column_name, CASE s.column_name WHEN 'sources' THEN 'text[]' ELSE 'text' END FROM weir.list_source_columns() s)`)
	require.Equal(t, []string{"policy_applies.source"}, unhandled, "name the column source (text) or sources (text[]), or extend weir.rename_source")
}

func TestRename_KeepsRowsHoldsPinsTokensAndHistory(t *testing.T) {
	t.Parallel()
	ctx, f := t.Context(), coveragetest.New(t)
	f.Registry.PushImage("team/app", "v1", "a", "linux/amd64")
	f.Configure("syft", "old/*")
	f.Enqueue(coveragetest.Source, "old/*", f.Name("old/held"))
	f.Configure("syft", coveragetest.Query)
	holdHash := f.Apply("", "retired")
	f.Discover("team/app")
	f.Enqueue(coveragetest.Source, "", f.Name("team/pinned@"+f.Registry.PushImage("team/pinned", "", "b", "linux/amd64").Digest.String()))
	f.Resolve()
	claims := f.Claim("syft")
	f.Complete(claims[:1], weirtype.Done, "")
	_, err := auth.CreateToken(ctx, f.Pool, weirtype.TokenRequest{Role: weirtype.RoleCI, Sources: []string{"ci", coveragetest.Source}})
	require.NoError(t, err)
	f.Enqueue(coveragetest.Source, "", f.Name("team/app:v1"))
	resolver, dispatcher := resolvertest.NewResolver(f.Pool)
	require.NoError(t, resolver.Poll(ctx))

	formatConfig := func(name, oldName string) string {
		return "scanners: [syft]\nsources:\n  ci: {driver: external, platform: github}\n" + f.Registry.Source(name, `queries: ["team/*"]`, "renamed_from: "+oldName)
	}
	cfg, err := config.Parse([]byte(formatConfig("second", coveragetest.Source)))
	require.NoError(t, err)
	change, err := configstore.Publish(ctx, f.Pool, cfg)
	require.NoError(t, err)
	require.Empty(t, change.RemovedSources)
	require.Empty(t, change.Retired)
	configtest.Publish(t, f.Pool, formatConfig("third", "second"))
	configtest.Publish(t, f.Pool, formatConfig("third", "second")+"    pass_interval: 1h\n")

	require.ErrorIs(t, resolver.Resolve(ctx, dispatcher.TakeTasks()[0]), weirtype.ErrLeaseLost)
	f.Complete(claims[1:], weirtype.Done, "")
	f.Resolve()
	for _, table := range queryStrings(t, f.Pool, `SELECT tablename::text FROM pg_tables WHERE schemaname = 'weir'
		AND tablename NOT IN ('config_versions', 'source_renames', 'policy_applies')`) {
		require.Empty(t, queryStrings(t, f.Pool, `SELECT t::text FROM weir.`+table+` t WHERE t::text ~ '\m(reg|second)\M'`), table)
	}
	require.Equal(t, []string{"{ci,third}"}, queryStrings(t, f.Pool, `SELECT sources::text FROM weir.credentials`))
	summary, err := coverage.Summarize(ctx, f.Pool, weirtype.CoverageFilter{Source: "third", Allow: []weirtype.GapReason{weirtype.GapCold}}, weirtype.Scope{})
	require.NoError(t, err)
	require.Equal(t, [3]int64{2, 1, 0}, [3]int64{summary.Covered, summary.Allowed, summary.Gaps})

	_, err = f.Pool.Exec(ctx, `UPDATE weir.target_queue SET source = 'ci' WHERE status = 'cold'`)
	require.ErrorContains(t, err, "a cold row keeps its identity")
	_, err = f.Client.Pause(ctx, "third")
	require.NoError(t, err)
	var manifest bytes.Buffer
	plan, err := f.Client.PlanReactivation(ctx, &manifest, client.ReactivationOptions{Hash: holdHash})
	require.NoError(t, err)
	outcome, err := f.Client.Apply(ctx, &manifest, client.ApplyOptions{Hash: plan.Hash, Reason: "needed again"})
	require.NoError(t, err)
	require.EqualValues(t, 1, outcome.Changed)
	page, err := hold.GetRecordPage(ctx, f.Pool, "third", weirtype.PageRequest{})
	require.NoError(t, err)
	require.Len(t, page.Items, 2)
	require.Equal(t, []string{"reg", "third"}, queryStrings(t, f.Pool, `SELECT source FROM weir.policy_applies ORDER BY id`))
	pgtest.CheckQueueInvariants(t, f.Pool)
}

func TestRename_RejectsAMerge(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	const both = "sources: {a: {driver: external}, b: {driver: external}}"
	configtest.Publish(t, pool, both)
	cfg, err := config.Parse([]byte(strings.Replace(both, "a: {driver: external}, b: {", "b: {renamed_from: a, ", 1)))
	require.NoError(t, err)

	_, err = configstore.Publish(t.Context(), pool, cfg)

	require.ErrorContains(t, err, "two sources cannot be merged")
}
