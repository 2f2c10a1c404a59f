package resolver_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/registrytest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestResolve_CostsOneRequestPerRepository(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("queries: [team]")
	f.seedRepositories(query, "team", 20)
	f.hub.SetTags("team/repo-0001", newTwoPagesOfTags()...)
	require.Equal(t, 20, f.resolveAll())

	require.Len(t, f.listDigests(), 19+3)
	require.Equal(t, 20, f.hub.Count(fakehub.Tags))
	require.Len(t, f.hub.Requests(fakehub.Match{}), 20+1, "and one login")
}

func TestResolve_DigestsInheritQueryAndPriority(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("queries: [team]")
	f.hub.AddRepositories(app)
	_, err := queue.Admit(t.Context(), f.pool, queue.Admission{
		Source: source, Kind: queue.KindAnchor, Query: query, Priority: 7, Targets: []string{hubApp},
	})
	require.NoError(t, err)
	task := f.dispatchOne()

	f.resolveTask(task)
	require.Equal(t, []string{"done 1"}, f.listAnchors())
	require.Equal(t, []string{"team 7"}, f.queryColumn(`SELECT query || ' ' || priority FROM weir.target_queue WHERE kind = 'digest'`))
}

func TestResolve_ReplayedTaskDoesNothing(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource()
	f.seedRepositories("", "team", 1)
	old := f.dispatchOne()
	f.resolveTask(old)
	require.ErrorIs(t, f.Resolve(t.Context(), old), weirtype.ErrLeaseLost)

	f.advanceClock()
	f.dispatchOne()
	require.ErrorIs(t, f.Resolve(t.Context(), old), weirtype.ErrLeaseLost)
	require.Equal(t, []string{"leased 1"}, f.listAnchors())
	require.Equal(t, 1, f.hub.Count(fakehub.Tags))
}

func TestResolve_WritesNothingAfterLeaseLoss(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource("retry: {lease: 1h}")
	f.hub.SetTags(app, newTwoPagesOfTags()...)
	f.admitAnchors("", hubApp)
	first, second := f.blockPage(1), f.blockPage(2)
	wait := f.startResolve(t.Context(), f.dispatchOne())
	<-first.Reached()

	f.execSQL(`UPDATE weir.leases SET expires_at = now()`)
	require.NoError(t, queue.Sweep(t.Context(), f.pool))
	successor := f.dispatchOne()
	first.Clear()
	require.ErrorIs(t, wait(), weirtype.ErrLeaseLost) // Page two is still blocked, so the rejected write ended the listing.
	require.Empty(t, f.listDigests())
	require.Empty(t, f.listTags())

	second.Clear()
	f.resolveTask(successor)
	require.Len(t, f.listDigests(), 101)
}

func TestResolve_RenewsLeaseDuringSlowRequest(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("retry: {lease: " + weirtest.ShortLease.String() + "}")
	f.seedRepositories("", "team", 1)
	slow := f.blockPage(1)
	wait := f.startResolve(t.Context(), f.dispatchOne())
	testutil.WaitUntil(t, "the lease renewal", func() bool {
		return len(f.queryColumn(`SELECT 1 FROM weir.leases WHERE expires_at > claimed_at + $1::interval`, weirtest.ShortLease)) == 1
	})
	slow.Clear()
	require.NoError(t, wait())
	require.Equal(t, []string{"done 1"}, f.listAnchors())
}

func TestResolve_AdmitsNothingAfterQueryRetires(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("queries: [team]")
	f.seedRepositories(query, "team", 2)
	tasks := f.dispatchTasks()
	blocked := f.blockPage(1)
	wait := f.startResolve(t.Context(), tasks[0])
	<-blocked.Reached()

	f.publishSearchSource("queries: [other]")
	blocked.Clear()
	require.NoError(t, wait())
	f.resolveTask(tasks[1])
	require.Equal(t, 1, f.hub.Count(fakehub.Tags), "the second task sends no request")
	require.Empty(t, f.listDigests())
	require.Equal(t, []string{"pending 0", "pending 0"}, f.listAnchors())
	require.Empty(t, f.dispatchTasks())
}

func TestResolve_AdmitsUnderAdoptingQuery(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("queries: [team]")
	f.hub.AddRepositories(app)
	f.admitAnchors(query, hubApp)
	blocked := f.blockPage(1)
	wait := f.startResolve(t.Context(), f.dispatchOne())
	<-blocked.Reached()

	f.publishSearchSource("queries: [other]")
	_, err := queue.Adopt(t.Context(), f.pool, source, "other", []string{hubApp})
	require.NoError(t, err)
	blocked.Clear()
	require.NoError(t, wait())
	require.Equal(t, []string{"other"}, f.queryColumn(`SELECT query FROM weir.target_queue WHERE kind = 'digest'`))
}

func TestResolve_PauseAllowsOnlyStartedAttempts(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource()
	f.seedRepositories("", "team", 2)
	tasks := f.dispatchTasks()
	blocked := f.blockPage(1)
	wait := f.startResolve(t.Context(), tasks[0])
	<-blocked.Reached()

	f.execSQL(`UPDATE weir.sources SET paused = true`)
	blocked.Clear()
	require.NoError(t, wait())
	f.resolveTask(tasks[1])
	require.ElementsMatch(t, []string{"done 1", "pending 0"}, f.listAnchors())
	require.Empty(t, f.dispatchTasks())
}

func TestResolve_ShutdownKeepsDigestsAndAttemptCount(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource()
	f.hub.SetTags(app, newTwoPagesOfTags()...)
	f.admitAnchors("", hubApp)
	f.blockPage(2)
	ctx, shutDown := context.WithCancelCause(t.Context())
	wait := f.startResolve(ctx, f.dispatchOne())
	testutil.WaitUntil(t, "the first page to be written", func() bool { return len(f.listDigests()) == 100 })

	shutDown(errors.New("a cause of River's own"))
	require.ErrorIs(t, wait(), context.Canceled)
	require.Equal(t, []string{"pending 0"}, f.listAnchors())
}

func TestResolve_RetriesPartialListingWithoutLimit(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("queries: [team]", "resolver: {max_tags: all}", "scan: {max_attempts: 1}")
	f.hub.SetTags(app, newTwoPagesOfTags()...)
	f.admitAnchors(query, hubApp)
	fault := f.hub.Inject(fakehub.Match{Endpoint: fakehub.Tags, Page: 2}, fakehub.Fault{Status: http.StatusInternalServerError})
	require.Equal(t, 1, f.resolveAll())
	require.Len(t, f.listDigests(), 100)
	f.resolveAgain()
	f.resolveAgain()
	require.Equal(t, []string{"deferred 2 server_error"}, f.listAnchors(), "the attempt that made progress is not counted")

	fault.Clear()
	f.resolveAgain()
	require.Len(t, f.listDigests(), 101)
	require.Equal(t, []string{"done 3"}, f.listAnchors())
}

func TestResolve_MissingRepositoryFailsAfter48Hours(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource()
	f.hub.AddRepositories(app)
	f.admitAnchors("", hubApp)
	f.resolveAll()
	resolveAfterMissingFor := func(interval string) {
		f.hub.DeleteRepository(app)
		f.resolveAgain()
		f.execSQL(`UPDATE weir.listings SET missing_since = missing_since - $1::text::interval`, interval)
		f.resolveAgain()
	}

	resolveAfterMissingFor("47 hours")
	require.Equal(t, []string{"deferred 2 not_found"}, f.listAnchors())
	require.Equal(t, []string{"latest"}, f.listTags())
	f.hub.AddRepositories(app)
	f.resolveAgain()
	require.Equal(t, []string{"done 3"}, f.listAnchors())

	resolveAfterMissingFor("48 hours")
	require.Equal(t, []string{"failed 2 not_found"}, f.listAnchors())
	require.Empty(t, f.listTags())
}

func TestResolve_InvalidNameFailsAlone(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource()
	f.hub.AddRepositories(app)
	f.admitAnchors("", hubApp, "docker.io/team/odd..name")
	f.resolveAll()
	require.Equal(t, []string{"done 1", "failed 1 invalid_name"}, f.listAnchors())
	require.Equal(t, 1, f.hub.Count(fakehub.Tags))
}

func TestResolve_SendsNothingToAnotherRegistry(t *testing.T) {
	f := newFixture(t)
	before, after := registrytest.Start(t), registrytest.Start(t)
	after.PushImage(app, "latest", "one", amd64)
	f.publishSource(before.Source(source))
	f.admitAnchors("", before.Host+"/"+app)
	f.publishSource(after.Source(source))
	f.resolveAll()
	require.Equal(t, []string{"deferred 1 not_found"}, f.listAnchors())
	require.Zero(t, after.Count(""))
}

func TestResolve_RedactsDiagnostics(t *testing.T) {
	const marker = "marker"
	f := newFixture(t)
	f.publishSearchSource()
	f.seedRepositories("", marker, 1)
	f.hub.Inject(fakehub.Match{Endpoint: fakehub.Tags}, fakehub.Fault{Status: http.StatusInternalServerError, Body: marker})
	f.resolveAll()
	f.hub.ClearFaults()

	f.execSQL(`CREATE FUNCTION reject() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE '%', NEW.repository; END $$;
		CREATE TRIGGER reject BEFORE INSERT ON weir.tags FOR EACH ROW EXECUTE FUNCTION reject()`)
	f.advanceClock()
	err := f.Resolve(t.Context(), f.dispatchOne())
	require.ErrorContains(t, err, "P0001")
	require.Contains(t, f.logs.String(), "server_error")

	for _, text := range append(f.queryColumn(`SELECT l::text FROM weir.listings l`), err.Error(), f.logs.String()) {
		require.NotContains(t, text, marker)
	}
}
