package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/cli/output"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/inspect/status"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/queries"
)

const twoSources = `
scanners: [syft, trivy]
sources:
  ci: {driver: external, platform: github}
  hub: {driver: dockerhub-search, url: "http://127.0.0.1:1", queries: [nginx, redis]}
`

func readStatus(t *testing.T, pool *pgxpool.Pool) (weirtype.Status, string) {
	t.Helper()
	backend := service.New(pool, service.Options{Direct: true})
	defer backend.Close()
	report, err := backend.GetStatus(t.Context())
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, statusPrinter{output.NewPrinter(&text), report}.print())
	return report, text.String()
}

func execSQL(t *testing.T, pool *pgxpool.Pool, sql string) {
	t.Helper()
	_, err := pool.Exec(t.Context(), sql)
	require.NoError(t, err)
}

func enqueueTargets(t *testing.T, pool *pgxpool.Pool, targets ...string) {
	t.Helper()
	_, err := enqueue.New(pool).Enqueue(t.Context(), targets, weirtype.EnqueueOptions{Source: "ci"})
	require.NoError(t, err)
}

func TestStatus_WithoutAConfig(t *testing.T) {
	t.Parallel()
	report, text := readStatus(t, pgtest.Pool(t))
	encoded, err := json.Marshal(report)
	require.NoError(t, err)
	require.Contains(t, string(encoded), `"sources":[]`)
	require.Contains(t, text, "weir config apply")
}

func TestStatus_KeepsItsJSONNames(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, twoSources)
	execSQL(t, pool, "UPDATE weir.sources SET paused = true WHERE name = 'hub'")
	report, _ := readStatus(t, pool)
	encoded, err := json.Marshal(report.Sources[1])
	require.NoError(t, err)

	const counts = `{"pending":0,"deferred":0,"leased":0,"done":0,"failed":0,"cold":0}`
	for _, field := range []string{
		`"name":"hub"`, `"state":"paused"`, `"cursor":"nginx"`, `"anchors":` + counts, `"digests":` + counts, `"retries":{"pending":0,"leased":0,"held":0}`,
	} {
		require.Contains(t, string(encoded), field)
	}
}

func TestStatus_CountsColdRowsSeparatelyWithoutReadingTheQueue(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, twoSources)
	enqueueTargets(t, pool, "a", "b", "c")
	execSQL(t, pool, "INSERT INTO weir.moves (n, lane_id, from_status, to_status) SELECT 2, id, 'pending', 'cold' FROM weir.lanes WHERE source = 'ci' AND scanner = 'syft'")
	_, text := readStatus(t, pool)
	execSQL(t, pool, "ALTER TABLE weir.target_queue RENAME TO unreadable_queue")

	report, err := status.Read(t.Context(), pool)
	require.NoError(t, err)
	ci := report.Sources[0]
	require.Equal(t, map[string]weirtype.Counts{"syft": {Pending: 1, Cold: 2}, "trivy": {Pending: 3}}, ci.Scanners)
	require.Equal(t, weirtype.Counts{Pending: 4, Cold: 2}, ci.Digests)
	require.Contains(t, text, "4 waiting, not counting 2 cold")
}

func TestStatus_ShowsARemovedSourceWhileItHasRows(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, twoSources)
	enqueueTargets(t, pool, "a")
	configtest.Publish(t, pool, "sources: {other: {driver: external, platform: github}}")

	report, text := readStatus(t, pool)
	require.Len(t, report.Sources, 2)
	require.Equal(t, weirtype.SourceDisabled, report.Sources[0].State)
	require.Contains(t, text, "ci (external): removed from the config")
}

func TestStatus_ReportsMissingCredentialsOfLiveNodesOnly(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, twoSources)
	for _, id := range []string{"east", "west"} {
		require.NoError(t, configstore.Node{ID: id}.Heartbeat(t.Context(), pool))
	}
	require.NoError(t, queries.New(pool).SetMissingCredentials(t.Context(), "west", []string{"hub"}, []string{"set TOKEN"}))
	_, text := readStatus(t, pool)
	require.Regexp(t, `missing on west\n.*set TOKEN`, text)

	execSQL(t, pool, "UPDATE weir.nodes SET seen_at = now() - interval '1 hour' WHERE id = 'west'")
	report, _ := readStatus(t, pool)
	require.Len(t, report.Nodes, 1)
	require.Nil(t, report.Sources[1].MissingCredentials)
}

func TestStatus_ExcludesARemovedScannersBacklogUntilItReturns(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, twoSources)
	enqueueTargets(t, pool, "a", "b")

	configtest.Publish(t, pool, strings.Replace(twoSources, "[syft, trivy]", "[syft]", 1))
	report, text := readStatus(t, pool)
	require.Equal(t, weirtype.Counts{Pending: 2}, report.Sources[0].Digests)
	require.Contains(t, text, "2 waiting, not counting 2 for removed scanners")
	require.NotContains(t, text, "--scanner trivy")

	configtest.Publish(t, pool, twoSources)
	report, text = readStatus(t, pool)
	require.EqualValues(t, 4, report.Sources[0].Backlog)
	require.Zero(t, report.Sources[0].RemovedScannerBacklog)
	require.Contains(t, text, "--scanner trivy")
}
