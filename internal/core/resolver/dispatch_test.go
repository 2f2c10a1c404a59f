package resolver_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/hubtest"
)

func TestDispatch_LimitsConcurrencyAcrossNodes(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("queries: [team]", "resolver: {concurrency: 5}")
	f.seedRepositories(query, "team", 60)
	// A slow insert makes the dispatches overlap.
	f.execSQL(`CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.2); RETURN NULL; END $$;
		CREATE TRIGGER slow AFTER INSERT ON test_tasks EXECUTE FUNCTION slow()`)
	var nodes errgroup.Group
	for range 3 {
		node := f.newResolver()
		nodes.Go(func() error { return node.Poll(t.Context()) })
	}
	require.NoError(t, nodes.Wait())

	tasks := f.takeTasks()
	require.Len(t, tasks, 5)
	require.Empty(t, f.dispatchTasks())
	f.resolveTask(tasks[0])
	require.Len(t, f.dispatchTasks(), 1)
}

func TestDispatch_RollsBackLeaseWhenDispatcherFails(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource()
	f.seedRepositories("", "team", 1)
	f.execSQL(`ALTER TABLE test_tasks ADD CHECK (false)`)
	require.Error(t, f.Poll(t.Context()))
	require.Equal(t, []string{"pending 0"}, f.listAnchors())
}

func TestDispatch_SmallBudgetLowersLeaseLimit(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("requests_per_minute: 36")
	f.seedRepositories("", "team", 20)
	require.Len(t, f.dispatchTasks(), 3)
}

func TestRun_DispatchesWhenAnAttemptEnds(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("resolver: {concurrency: 1}")
	f.seedRepositories("", "team", 5)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { f.Resolver.Run(ctx, time.Hour) })
	defer running.Wait()
	defer stop()

	for range 5 {
		f.resolveTask(f.waitForTask())
	}
	require.Len(t, f.listDigests(), 5)
}

func TestDispatch_StopsOnEveryNodeDuringCooldown(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource()
	f.seedRepositories("", "team", 2)
	f.hub.Inject(fakehub.Match{Endpoint: fakehub.Tags},
		fakehub.Fault{Times: 1, Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "600"}})
	require.Equal(t, 2, f.resolveAll())
	require.ElementsMatch(t, []string{"pending 0 rate_limited", "pending 0"}, f.listAnchors())
	require.Equal(t, 1, f.hub.Count(fakehub.Tags))

	f.Resolver = f.newResolver()
	require.Empty(t, f.dispatchTasks())
	f.execSQL(`UPDATE weir.budgets SET cooldown_until = now()`)
	f.resolveAll()
	require.Equal(t, []string{"done 1", "done 1"}, f.listAnchors())
}

func TestDispatch_LeasesNothingWithoutCredentials(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("accounts: [{username: u, token_env: WEIR_TEST_NEVER_SET}]")
	f.seedRepositories("", "team", 1)
	require.Empty(t, f.dispatchTasks())
}

func TestDispatch_PausesAfterRejectedCredential(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("resolver: {concurrency: 1}", "retry: {backoff_min: 1h}",
		fmt.Sprintf("accounts: [{username: u, token_file: %q}]", hubtest.TokenFile(t, "wrong")))
	f.seedRepositories("", "team", 2)
	require.Equal(t, 1, f.resolveAll())
	require.Equal(t, []string{"pending 0 credential_refused", "pending 0"}, f.listAnchors())
}

func TestDispatch_SkipsResolvedAnchorWithoutRefresh(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("queries: [team]")
	f.seedRepositories(query, "team", 1)
	require.Equal(t, 1, f.resolveAll())
	f.advanceClock()
	require.Empty(t, f.dispatchTasks())
	require.Equal(t, []string{"done 1"}, f.listAnchors())
}

func TestDispatch_SkipsRetiredQueries(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource("queries: [kept, old]")
	for _, q := range []string{"kept", "old"} {
		f.seedRepositories(q, q, 1)
		f.admitAnchors(q, "docker.io/"+q+"/unborn")
	}
	require.Equal(t, 4, f.resolveAll())

	f.publishNamespaceSource("queries: [kept]")
	f.hub.ResetLog()
	f.advanceClock()
	require.Equal(t, 2, f.resolveAll())
	var requested []string
	for _, request := range f.hub.Requests(fakehub.Match{Endpoint: fakehub.Tags}) {
		requested = append(requested, request.Repository)
	}
	require.ElementsMatch(t, []string{"kept/repo-0001", "kept/unborn"}, requested)
}

func TestDispatch_LeavesColdRowsUnchanged(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource("queries: [team]")
	f.seedRepositories(query, "team", 1)
	f.admitAnchors(query, "docker.io/team/deferred")
	f.resolveAll()
	f.admitAnchors(query, "docker.io/team/pending")
	// Every waiting row becomes cold, without the audit trail that a real hold writes.
	f.execSQL(`SET LOCAL session_replication_role = replica;
		WITH held AS (DELETE FROM weir.ready RETURNING target_id)
		UPDATE weir.target_queue SET status = 'cold', hold_event_id = id WHERE id IN (SELECT target_id FROM held)`)

	f.admitAnchors(query, "docker.io/team/deferred", "docker.io/team/pending")
	f.advanceClock()
	require.Equal(t, 1, f.resolveAll())
	require.Equal(t, []string{"cold 1 not_found", "cold 0", "done 1"}, f.listAnchors())
	require.Equal(t, []string{"cold"}, f.queryColumn(`SELECT status FROM weir.targets WHERE kind = 'digest'`))
}
