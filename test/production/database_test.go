//go:build integration

package production

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
	"github.com/weirq/weir/jobs"
	"github.com/weirq/weir/schema"
)

func TestIntegrationPostgreSQL18_RunsWorkflow(t *testing.T) {
	t.Parallel()
	bin := os.Getenv("WEIR_TEST_PG18_BIN")
	require.NotEmpty(t, bin, "run make test-integration")
	cluster := pgtest.StartCluster(t, embedded.Options{BinDir: bin})
	require.Regexp(t, `^18\.`, queryValue[string](t, pgtest.Open(t, cluster.URL()), "SHOW server_version"))
	newFixture(t, cluster.URL()).runWorkflow()
}

func TestIntegrationServe_StartsThreeNodesOnEmptyDatabase(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pgtest.EmptyURL(t))
	var nodes []*weirtest.Process
	for range 3 {
		nodes = append(nodes, f.Start("serve", "--listen", "127.0.0.1:0", "--config", f.configPath))
	}
	for _, node := range nodes {
		node.WaitFor("listening")
	}
	status := weirtest.RunJSON[struct {
		ConfigVersion int `json:"config_version"`
		Nodes         []any
	}](f.Weir, "status")[0]
	require.Equal(t, 1, status.ConfigVersion)
	require.Len(t, status.Nodes, 3)

	f.holdAndScan()
	for _, node := range nodes {
		f.requireCleanStop(node)
	}
}

func TestIntegrationNewerSchema_IsRejectedAtStart(t *testing.T) {
	t.Parallel()
	databaseURL := pgtest.URL(t)
	pool := pgtest.Open(t, databaseURL)
	executeSQL(t, pool, fmt.Sprintf("INSERT INTO weir.schema_version (version_id, is_applied) VALUES (%d, true)", schema.Version+1))

	f := newFixture(t, databaseURL)
	for _, args := range [][]string{
		{"serve", "--listen", "127.0.0.1:0", "--config", f.configPath}, {"migrate"}, {"config", "apply", "--config", f.configPath},
		{"enqueue", "nginx"}, {"work", "--", "echo", "{}"}, {"status"},
	} {
		require.Contains(t, f.RequireExitCode(1, args...).Stderr, "upgrade Weir")
	}
	require.Zero(t, queryValue[int](t, pool, "SELECT (SELECT count(*) FROM weir.config_versions) + (SELECT count(*) FROM weir.nodes)"))
}

func TestIntegrationNewerSchema_StopsRunningNode(t *testing.T) {
	t.Parallel()
	databaseURL := pgtest.URL(t)
	f := newFixture(t, databaseURL)
	node, _ := f.Serve("--config", f.configPath)
	executeSQL(t, pgtest.Open(t, databaseURL), fmt.Sprintf("INSERT INTO weir.schema_version (version_id, is_applied) VALUES (%d, true)", schema.Version+1))
	result := node.Wait()
	require.Equal(t, 1, result.Code)
	require.Contains(t, result.Stderr, "upgrade Weir")
}

// After it logs "listening", a node survives any database error, so a startup error must come before that line.
func TestIntegrationServe_ListensOnlyAfterJobsStart(t *testing.T) {
	t.Parallel()
	databaseURL := pgtest.URL(t)
	executeSQL(t, pgtest.Open(t, databaseURL), `
		CREATE FUNCTION fail_slowly() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(2); RAISE 'injected insert failure'; END $$;
		CREATE TRIGGER fail_slowly BEFORE INSERT ON weir.river_job EXECUTE FUNCTION fail_slowly()`)
	f := newFixture(t, databaseURL)
	log := f.RequireExitCode(1, "serve", "--listen", "127.0.0.1:0", "--config", f.configPath).Stderr
	require.Contains(t, log, "injected insert failure")
	require.NotContains(t, log, "listening")
}

func TestIntegrationRole_NeedsOnlySchemaOwnership(t *testing.T) {
	t.Parallel()
	u, err := url.Parse(pgtest.EmptyURL(t))
	require.NoError(t, err)
	admin := pgtest.Open(t, u.String())
	role, password := "weir_test_"+strings.ToLower(rand.Text()), rand.Text()
	names := strings.NewReplacer("{role}", role, "{password}", password, "{database}", u.Path[1:])
	executeSQL(t, admin, names.Replace(`
		REVOKE ALL ON DATABASE {database} FROM PUBLIC;
		REVOKE ALL ON SCHEMA public FROM PUBLIC;
		CREATE ROLE {role} LOGIN PASSWORD '{password}';
		GRANT CONNECT, TEMPORARY ON DATABASE {database} TO {role};
		CREATE SCHEMA weir AUTHORIZATION {role}`))
	defer executeSQL(t, admin, names.Replace("DROP OWNED BY {role} CASCADE; DROP ROLE {role}"))

	u.User = url.UserPassword(role, password)
	newFixture(t, u.String()).runWorkflow()
}

// The application's job has the same kind and queue as one of Weir'f.
func TestIntegrationRiver_IsIsolatedFromApplicationsInstance(t *testing.T) {
	t.Parallel()
	databaseURL := pgtest.EmptyURL(t)
	pool := pgtest.Open(t, databaseURL)
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)

	var workedCount atomic.Int64
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[jobs.TickArgs]) error {
		workedCount.Add(1)
		return nil
	}))
	application, err := river.NewClient(riverpgxv5.New(pool), &river.Config{
		Workers: workers, Queues: map[string]river.QueueConfig{jobs.QueueTick: {MaxWorkers: 1}}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	require.NoError(t, application.Start(t.Context()))
	t.Cleanup(func() { <-application.Stopped() })
	hasLeader := func() bool { return queryValue[bool](t, pool, "SELECT EXISTS (SELECT FROM public.river_leader)") }
	testutil.WaitUntil(t, "the application to lead", hasLeader)

	f := newFixture(t, databaseURL)
	node, _ := f.Serve("--config", f.configPath)
	_, err = application.Insert(t.Context(), jobs.TickArgs{}, nil)
	require.NoError(t, err)
	f.holdAndScan()
	f.requireCleanStop(node)

	testutil.WaitUntil(t, "the application's job", func() bool { return workedCount.Load() > 0 })
	require.EqualValues(t, 1, workedCount.Load())
	require.Equal(t, 1, queryValue[int](t, pool, "SELECT count(*) FROM public.river_job"))
	require.Equal(t, application.ID(), queryValue[string](t, pool, "SELECT leader_id FROM public.river_leader"))
}

// Some teams make every transaction serializable, or give every session a time zone or search path.
func TestIntegrationSession_OverridesDatabaseDefaults(t *testing.T) {
	t.Parallel()
	databaseURL := pgtest.EmptyURL(t)
	pool := pgtest.Open(t, databaseURL)
	for _, setting := range []string{
		"default_transaction_isolation = serializable", "search_path = ''", "timezone = 'Pacific/Chatham'",
		"datestyle = 'German, DMY'", "intervalstyle = iso_8601",
	} {
		executeSQL(t, pool, "ALTER DATABASE "+pool.Config().ConnConfig.Database+" SET "+setting)
	}
	newFixture(t, databaseURL).runWorkflow()
}
