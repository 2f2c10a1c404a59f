package health_test

import (
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/inspect/health"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

func listProblems(t *testing.T, pool *pgxpool.Pool, check string) []weirtype.HealthCheck {
	t.Helper()
	snapshot, err := health.ReadSnapshot(t.Context(), pool)
	require.NoError(t, err)
	return slices.DeleteFunc(health.ListProblems(snapshot), func(result weirtype.HealthCheck) bool { return result.Check != check })
}

func createQueue(t *testing.T, config, source string, targets ...string) (*pgxpool.Pool, *queue.Queue) {
	t.Helper()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, config)
	_, err := enqueue.New(pool).Enqueue(t.Context(), targets, weirtype.EnqueueOptions{Source: source})
	require.NoError(t, err)
	q := queue.New(pool)
	t.Cleanup(q.Close)
	return pool, q
}

func execSQL(t *testing.T, pool *pgxpool.Pool, sql string) {
	t.Helper()
	_, err := pool.Exec(t.Context(), sql)
	require.NoError(t, err)
}

func TestEvaluate_WarnsOfRepositoriesThatCannotBeListed(t *testing.T) {
	t.Parallel()
	pool, _ := createQueue(t, "sources: {own: {driver: registry, url: 'http://127.0.0.1:1'}}", "own",
		"127.0.0.1:1/team/a", "127.0.0.1:1/team/b", "127.0.0.1:1/team/deleted", "127.0.0.1:1/team/listed")
	execSQL(t, pool, `INSERT INTO weir.listings (anchor_id, listed_at, category, http_status)
		SELECT t.id, now(), l.category, l.http_status
		FROM (VALUES ('a', 'forbidden', 403), ('b', 'forbidden', 403), ('deleted', 'not_found', 404), ('listed', NULL, NULL)) l (name, category, http_status)
		JOIN weir.target_queue t ON t.target LIKE '%/' || l.name`)

	warnings := listProblems(t, pool, "listings")
	require.Len(t, warnings, 1)
	require.Equal(t, "2 repositories cannot be listed: forbidden (HTTP 403)", warnings[0].Detail)
	require.Contains(t, warnings[0].Remedy, "`weir coverage --source own`")

	const exception = "exceptions: [{repository: team/a, reason: known, "
	for setting, expected := range map[string]string{
		"exclude_repositories: [team/a]":                            "1 repository",
		exception + "gaps: [listing_failed], expires: 2999-01-01}]": "1 repository",
		exception + "gaps: [listing_failed], expires: 2020-01-01}]": "2 repositories",
		exception + "gaps: [cold], expires: 2999-01-01}]":           "2 repositories",
	} {
		configtest.Publish(t, pool, "sources: {own: {driver: registry, url: 'http://127.0.0.1:1', "+setting+"}}")
		require.Contains(t, listProblems(t, pool, "listings")[0].Detail, expected, setting)
	}

	execSQL(t, pool, "UPDATE weir.listings SET category = NULL")
	require.Empty(t, listProblems(t, pool, "listings"))
}

func TestEvaluate_DistinguishesAProbingWorkerFromNoWorker(t *testing.T) {
	t.Parallel()
	pool, q := createQueue(t, "sources: {ci: {driver: external, platform: github}}", "ci", "a")
	execSQL(t, pool, "UPDATE weir.ready SET due_at = now() - interval '1 minute'")
	require.Contains(t, listProblems(t, pool, "scanner")[0].Detail, "no worker")

	_, err := q.SelectProbe(t.Context(), weirtype.ProbeRequest{Owner: "build-host"})
	require.NoError(t, err)
	problem := listProblems(t, pool, "scanner")[0]
	require.NotContains(t, problem.Detail, "no worker")
	require.Contains(t, problem.Detail, `worker "build-host"`)
}

func TestEvaluate_RecommendsARescanOfOnlyTheFailedRows(t *testing.T) {
	t.Parallel()
	pool, q := createQueue(t, "sources: {ci: {driver: external, platform: github}}", "ci", "a")
	claims, err := q.Claim(t.Context(), weirtype.ClaimRequest{Lease: time.Hour})
	require.NoError(t, err)
	_, err = q.Complete(t.Context(), []weirtype.Ack{{Lease: claims[0].Lease, Outcome: weirtype.Failed}})
	require.NoError(t, err)
	require.Contains(t, listProblems(t, pool, "failed_rows")[0].Remedy, "`weir rescan --source ci --status failed`")

	configtest.Publish(t, pool, "scanners: [other]\nsources: {ci: {driver: external, platform: github}}")
	require.Empty(t, listProblems(t, pool, "failed_rows"), "a removed scanner's rows raise no warning")
}

func TestEvaluate_WarnsOfAnOverdueCluster(t *testing.T) {
	t.Parallel()
	pool, _ := createQueue(t, "sources: {ci: {driver: external}}", "ci", "a")
	execSQL(t, pool, "INSERT INTO weir.clusters (name, synced_at, overdue_at) VALUES ('prod', now(), now()), ('test', now(), 'infinity')")
	warnings := listProblems(t, pool, "workloads")
	require.Len(t, warnings, 1)
	require.Contains(t, warnings[0].Detail, "cluster prod is overdue")
}
