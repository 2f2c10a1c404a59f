package configstore_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

func parseConfig(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(text))
	require.NoError(t, err)
	return cfg
}

func publishConfig(t *testing.T, pool *pgxpool.Pool, text string) weirtype.ConfigChange {
	t.Helper()
	change, err := configstore.Publish(t.Context(), pool, parseConfig(t, text))
	require.NoError(t, err)
	return change
}

func execSQL(t *testing.T, pool *pgxpool.Pool, sql string) {
	t.Helper()
	_, err := pool.Exec(t.Context(), sql)
	require.NoError(t, err)
}

// queryRows returns the rows of a query, each as PostgreSQL prints a record.
func queryRows(t *testing.T, pool *pgxpool.Pool, sql string) []string {
	t.Helper()
	rows, _ := pool.Query(t.Context(), "SELECT r::text FROM ("+sql+") r")
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return lines
}

func TestPublish_FillsTheTablesThatSQLReads(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	cfg := configtest.Publish(t, pool, `
scanners: [syft, trivy]
supervisor: {sources: {ci: {enabled: false}}}
sources:
  hub:
    queries: [redis, nginx]
    retry: {backoff_min: 3s, backoff_max: 4s}
    resolver: {refresh_interval: 5s}
    scan: {max_attempts: 3, backoff_min: 1s, backoff_max: 2s, max_per_hour: 30, rescan_interval: 6s}
  ci: {driver: external, platform: github, queries: [workflows]}
`)

	require.Equal(t, []string{
		"(ci,external,github,,f,8,00:02:00,06:00:00,00:00:30,06:00:00,,,)",
		"(hub,dockerhub-search,docker,docker.io,t,3,00:00:01,00:00:02,00:00:03,00:00:04,30,00:00:05,00:00:06)",
	}, queryRows(t, pool, `SELECT name, driver, platform, registry, running, max_attempts, scan_backoff_min, scan_backoff_max,
		retry_backoff_min, retry_backoff_max, max_per_hour, refresh_interval, rescan_interval FROM weir.sources ORDER BY 1`))
	hub := cfg.Sources["hub"]
	require.Equal(t, []string{"(redis,0," + hub.PolicyHash("redis") + ")", "(nginx,1," + hub.PolicyHash("nginx") + ")"},
		queryRows(t, pool, "SELECT query, position, policy_hash FROM weir.source_queries WHERE source = 'hub' ORDER BY position"))
	require.ElementsMatch(t, []string{
		"(ci,github,digest,syft,,0)", "(ci,github,digest,trivy,,0)", "(hub,docker,digest,syft,,0)", "(hub,docker,digest,trivy,,0)",
		`(hub,docker,anchor,"",,0)`, `(hub,docker,anchor,"",redis,0)`, `(hub,docker,anchor,"",nginx,0)`,
	}, queryRows(t, pool, "SELECT source, platform, kind, scanner, query, priority FROM weir.lanes"))

	current, version, err := configstore.Current(t.Context(), pool)
	require.NoError(t, err)
	require.Equal(t, cfg, current)
	require.EqualValues(t, 1, version)
}

func TestPublish_AddsNoVersionForTheSameSettings(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	require.True(t, publishConfig(t, pool, "sources: {hub: {queries: [a]}}").Changed)

	repeatedChange := publishConfig(t, pool, "# Respelled.\nsources:\n  hub:\n    max_pages: 30\n    queries: ['a']")

	require.False(t, repeatedChange.Changed)
	require.EqualValues(t, 1, repeatedChange.Version)
	require.Len(t, queryRows(t, pool, "SELECT id FROM weir.config_versions"), 1)
}

func TestPublish_FollowsEditedQueries(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	publishConfig(t, pool, "sources: {hub: {queries: [a, b, c]}}")

	hub := configtest.Publish(t, pool, "sources: {hub: {queries: [c, d, a], page_size: 7}}").Sources["hub"]

	require.Equal(t, []string{"(c," + hub.PolicyHash("c") + ")", "(d," + hub.PolicyHash("d") + ")", "(a," + hub.PolicyHash("a") + ")"},
		queryRows(t, pool, "SELECT query, policy_hash FROM weir.source_queries ORDER BY position"))
	require.Equal(t, []string{"(" + hub.QueryPolicyHash() + ")"}, queryRows(t, pool, "SELECT query_policy_hash FROM weir.sources"))
	require.Equal(t, []string{"(6,6)"}, queryRows(t, pool, "SELECT count(*), max(id) FROM weir.lanes"), "no lane id is wasted")
}

func TestPublish_KeepsARemovedSourcesRowAndPause(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	const both = "sources: {hub: {}, old: {queries: [a]}}"
	const state = "SELECT configured, paused, running FROM weir.sources WHERE name = 'old'"
	const hash = "SELECT query_policy_hash FROM weir.sources WHERE name = 'old'"
	publishConfig(t, pool, both)
	execSQL(t, pool, "UPDATE weir.sources SET paused = true WHERE name = 'old'")
	before := queryRows(t, pool, hash)

	require.Equal(t, []string{"old"}, publishConfig(t, pool, "sources: {hub: {}}").RemovedSources)
	require.Equal(t, []string{"(f,t,f)"}, queryRows(t, pool, state))
	require.Empty(t, queryRows(t, pool, "SELECT query FROM weir.source_queries"))
	require.NotEqual(t, before, queryRows(t, pool, hash))

	require.Equal(t, []string{"old"}, publishConfig(t, pool, both).AddedSources)
	require.Equal(t, []string{"(t,t,f)"}, queryRows(t, pool, state))
	require.Equal(t, before, queryRows(t, pool, hash))
}

func TestPublish_RequestsRevisitsForANewInterval(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	isFilledAfterPublish := func(refresh, rescan string) bool {
		publishConfig(t, pool, fmt.Sprintf("sources: {hub: {resolver: {refresh_interval: %s}, scan: {rescan_interval: %s}}}", refresh, rescan))
		return queryRows(t, pool, "SELECT revisits_filled FROM weir.sources")[0] == "(t)"
	}

	require.True(t, isFilledAfterPublish("off", "off"))
	require.False(t, isFilledAfterPublish("1h", "off"))
	require.False(t, isFilledAfterPublish("2h", "off"), "only the tick sets it")
	execSQL(t, pool, "UPDATE weir.sources SET revisits_filled = true")
	require.True(t, isFilledAfterPublish("3h", "off"))
	require.False(t, isFilledAfterPublish("3h", "7d"))
}

func TestPublish_BackfillsOnlyLaterScanners(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	publishConfig(t, pool, "{scanners: [grype, syft], sources: {hub: {}}}")

	change := publishConfig(t, pool, "{scanners: [syft, trivy], sources: {hub: {}}}")

	require.Equal(t, []string{"(syft,t)", "(trivy,f)"}, queryRows(t, pool, "SELECT name, backfilled FROM weir.scanners ORDER BY 1"))
	require.Equal(t, []string{"trivy"}, change.AddedScanners)
	require.Equal(t, []string{"grype"}, change.RemovedScanners)
	require.Empty(t, change.ChangedSources)
}

func TestPublish_ReturnsRetiredQueriesWithRowCounts(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	publishConfig(t, pool, "sources: {gone: {queries: [kept]}, hub: {queries: [kept, old, Case]}, moved: {queries: [kept]}}")
	execSQL(t, pool, `
		INSERT INTO weir.target_queue (lane_id, priority, source, platform, kind, scanner, target, query, status)
		SELECT 1, 0, source, 'docker', 'anchor', '', gen_random_uuid(), query, status
		FROM (VALUES ('hub', 'old', 'pending'), ('hub', 'old', 'deferred'), ('hub', 'old', 'done'), ('hub', 'kept', 'pending'),
		             ('hub', NULL, 'pending'), ('gone', 'kept', 'failed')) v (source, query, status)`)
	const next = "sources: {hub: {queries: [kept, case]}, moved: {platform: other, queries: [kept]}}"

	preview, err := configstore.Preview(t.Context(), pool, parseConfig(t, next))
	require.NoError(t, err)
	require.Equal(t, []weirtype.RetiredQuery{
		{Source: "gone", Platform: "docker", Query: "kept", Rows: 1},
		{Source: "hub", Platform: "docker", Query: "old", Rows: 3, Waiting: 2},
		{Source: "hub", Platform: "docker", Query: "Case"},
		{Source: "moved", Platform: "docker", Query: "kept"},
	}, preview.Retired)
	require.Equal(t, []string{"hub", "moved"}, preview.ChangedSources)

	preview.Version++
	require.Equal(t, preview, publishConfig(t, pool, next))
}

func TestPublish_ChangesNothingOnFailure(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	publishConfig(t, pool, "sources: {hub: {queries: [a]}}")
	execSQL(t, pool, "ALTER TABLE weir.config_versions ADD CHECK (id < 2)")

	_, err := configstore.Publish(t.Context(), pool, parseConfig(t, "sources: {hub: {queries: [b]}}"))

	require.Error(t, err)
	require.Equal(t, []string{"(a)"}, queryRows(t, pool, "SELECT query FROM weir.source_queries"))
}

func TestPublish_SerialisesPublishers(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	first, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer first.Rollback(t.Context())
	// This lock blocks every publisher before it commits.
	_, err = first.Exec(t.Context(), "LOCK TABLE weir.config_versions IN SHARE MODE")
	require.NoError(t, err)

	cfg := parseConfig(t, "sources: {hub: {queries: [a]}}")
	var group errgroup.Group
	for range 2 {
		group.Go(func() error {
			_, err := configstore.Publish(t.Context(), pool, cfg)
			return err
		})
	}
	waitForLockWaiters(t, pool, 2)
	require.NoError(t, first.Rollback(t.Context()))

	require.NoError(t, group.Wait())
	require.Len(t, queryRows(t, pool, "SELECT id FROM weir.config_versions"), 1)
}

func TestPublish_WaitsForSourceLocksInNameOrder(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	publishConfig(t, pool, "sources: {a: {}, b: {}}")
	holder, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer holder.Rollback(t.Context())
	_, err = configstore.Lock(t.Context(), holder, "a")
	require.NoError(t, err)

	// This drops b, which is written before a.
	cfg := parseConfig(t, "sources: {a: {enabled: false}}")
	var group errgroup.Group
	group.Go(func() error {
		_, err := configstore.Publish(t.Context(), pool, cfg)
		return err
	})
	waitForLockWaiters(t, pool, 1)
	b, err := configstore.Lock(t.Context(), holder, "b")
	require.NoError(t, err)
	require.True(t, b.Running)
	_, err = configstore.Lock(t.Context(), holder, "c")
	require.ErrorIs(t, err, weirtype.ErrUnknownSource)

	require.NoError(t, holder.Commit(t.Context()))
	require.NoError(t, group.Wait())
	require.Empty(t, queryRows(t, pool, "SELECT name FROM weir.sources WHERE running"))
}

func waitForLockWaiters(t *testing.T, pool *pgxpool.Pool, expected int) {
	t.Helper()
	testutil.WaitUntil(t, fmt.Sprint(expected, " sessions to wait for a lock"), func() bool {
		var waiting int
		err := pool.QueryRow(t.Context(),
			"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").Scan(&waiting)
		return err == nil && waiting == expected
	})
}

func TestCache_IsNeverStale(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	cache := configstore.NewCache(pool)
	getConfig := func() *config.Config {
		cfg, err := cache.Get(t.Context())
		require.NoError(t, err)
		return cfg
	}
	_, err := cache.Get(t.Context())
	require.ErrorIs(t, err, weirtype.ErrNotPublished)

	for _, query := range []string{"a", "b", "a"} {
		cfg := configtest.Publish(t, pool, "sources: {hub: {queries: ["+query+"]}}")
		actual := getConfig()
		require.Equal(t, cfg, actual)
		require.Same(t, actual, getConfig())
	}
}

func TestPublish_NamesChangedSettings(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	const original = "{scanners: [grype, syft], sources: {hub: {}}}"
	require.Empty(t, publishConfig(t, pool, original).ChangedSettings)

	change := publishConfig(t, pool, `{scanners: [{name: grype, input: syft}, syft], sources: {hub: {}}, retention: 90d, reports: {max_size: 1MB},
  notifications: {chat: {url_env: CHAT_URL, format: slack, events: [finding.new]}}}`)

	require.Equal(t, []string{"notifications", "reports", "retention", "scanners.grype"}, change.ChangedSettings)
}
