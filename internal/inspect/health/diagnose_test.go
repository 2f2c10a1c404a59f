package health_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/inspect/health"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/registrytest"
)

// diagnose returns the results with this status as text, by check.
func diagnose(t *testing.T, pool *pgxpool.Pool, status string, maxTransactionAge time.Duration) map[string]string {
	texts := map[string]string{}
	for _, result := range health.Diagnose(t.Context(), pool, drivers.New(pool, drivers.Options{}), maxTransactionAge) {
		require.Equal(t, result.Status == weirtype.HealthOK, result.Remedy == "", result)
		if result.Status == status {
			texts[result.Check] += result.Source + ": " + result.Detail + ": " + result.Remedy + "\n"
		}
	}
	return texts
}

func findProblems(t *testing.T, pool *pgxpool.Pool, maxTransactionAge time.Duration) map[string]string {
	return diagnose(t, pool, weirtype.HealthProblem, maxTransactionAge)
}

func TestDiagnose_ReportsANewDatabase(t *testing.T) {
	t.Parallel()
	require.Contains(t, findProblems(t, pgtest.Open(t, pgtest.EmptyURL(t)), time.Hour)["migrations"], "weir migrate")
	require.Contains(t, findProblems(t, pgtest.Pool(t), time.Hour)["config"], "weir config apply")
}

func TestDiagnose_ProbesCredentialsAndProviders(t *testing.T) {
	t.Parallel()
	pool, hub, registry := pgtest.Pool(t), hubtest.Start(t), registrytest.Start(t)
	healthy := "sources:\n" + hub.Source("hub", "dockerhub-search", "queries: [nginx]") +
		"  own: {driver: registry, url: " + registry.URL + ", queries: [team/app], accounts: [{username: u, token_file: " + hub.TokenFile + "}]}\n"
	configtest.Publish(t, pool, healthy)
	require.Empty(t, findProblems(t, pool, time.Hour))

	configtest.Publish(t, pool, healthy+
		hub.Source("unset", "dockerhub-search", "queries: [nginx]", "accounts: [{username: u, token_env: WEIR_TEST_UNSET}]")+
		hub.Source("wrong", "dockerhub-search", "queries: [nginx]", "accounts: [{username: u, token_file: "+hub.TokenFile+"}]"))
	found := findProblems(t, pool, time.Hour)
	require.Contains(t, found["credentials"], "set WEIR_TEST_UNSET")
	require.Regexp(t, "wrong: .* failed: credential_refused", found["provider"])
	require.NotContains(t, diagnose(t, pool, weirtype.HealthOK, time.Hour)["credentials"], "wrong:")

	hub.Inject(fakehub.Match{}, fakehub.Fault{Status: http.StatusBadGateway})
	require.Regexp(t, `hub: .* failed: server_error \(HTTP 502\)`, findProblems(t, pool, time.Hour)["provider"])
}

func TestDiagnose_ReportsAnOldTransaction(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	tx, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer tx.Rollback(t.Context())
	var pid string
	require.NoError(t, tx.QueryRow(t.Context(), "SELECT pg_backend_pid()::text FROM pg_current_xact_id()").Scan(&pid))

	require.Empty(t, findProblems(t, pool, time.Hour)["transactions"])
	require.Contains(t, findProblems(t, pool, time.Microsecond)["transactions"], "pg_terminate_backend("+pid+")")
}

func TestDiagnose_ReportsABacklogWithoutAWorker(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, "scanners: [syft, trivy]\nsources: {ci: {driver: external, platform: github}}")
	q := queue.New(pool)
	defer q.Close()
	_, err := enqueue.New(pool).Enqueue(t.Context(), []string{"a", "b"}, weirtype.EnqueueOptions{Source: "ci"})
	require.NoError(t, err)
	_, err = q.Claim(t.Context(), weirtype.ClaimRequest{Scanner: "syft", Lease: time.Hour})
	require.NoError(t, err)

	found := findProblems(t, pool, time.Hour)["scanner"]
	require.Contains(t, found, "weir work --scanner trivy")
	require.NotContains(t, found, "syft")
}

func TestDiagnose_ReportsAPausedJobQueue(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	configtest.Publish(t, pool, "sources: {ci: {driver: external, platform: github}}")
	_, err := pool.Exec(t.Context(), "INSERT INTO weir.river_queue (name, paused_at, updated_at) VALUES ('tick', now(), now()), ('busy', NULL, now())")
	require.NoError(t, err)

	found := findProblems(t, pool, time.Hour)["service"]
	require.Contains(t, found, `the job queue "tick" is paused`)
	require.NotContains(t, found, "busy")
}
