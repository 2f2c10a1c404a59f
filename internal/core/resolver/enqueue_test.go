package resolver_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/registrytest"
)

func (f *fixture) enqueueTarget(target string, priority int) {
	f.Helper()
	_, err := enqueue.New(f.pool).Enqueue(f.Context(), []string{target}, weirtype.EnqueueOptions{Priority: priority})
	require.NoError(f, err)
}

func TestRun_DispatchesEnqueuedTagWithoutPolling(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource()
	f.hub.AddRepositories(app)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { f.Resolver.Run(ctx, time.Hour) })
	defer running.Wait()
	defer cancel()
	testutil.WaitUntil(t, "the listener", func() bool {
		return len(f.queryColumn(`SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'`)) == 1
	})

	// The second resolver's attempts do not wake Run.
	other := f.newResolver()
	for range 3 {
		f.enqueueTarget(hubApp+":latest", 0)
		require.NoError(t, other.Resolve(ctx, f.waitForTask()))
	}
}

func TestResolve_EnqueueDuringAttemptCausesAnother(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource()
	f.hub.AddRepositories(app)
	f.enqueueTarget(hubApp+":latest", 0)
	blocked := f.hub.Inject(fakehub.Match{Endpoint: fakehub.Tags}, fakehub.Fault{Block: true})
	wait := f.startResolve(t.Context(), f.dispatchOne())
	<-blocked.Reached()
	f.enqueueTarget(hubApp+":latest", 0)
	blocked.Clear()
	require.NoError(t, wait())
	require.Equal(t, 1, f.resolveAll())
}

func TestResolve_PriorityReachesWaitingDigests(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource()
	f.hub.SetTags(app, fakehub.NewTag("v1", "one", amd64, arm64))
	f.admitAnchors("", hubApp)
	f.resolveAll()

	f.hub.Push(app, fakehub.NewTag("prod", "one", amd64, arm64))
	f.enqueueTarget(hubApp+":prod", 90)
	f.resolveAll()
	require.Equal(t, []string{"90", "90"}, f.queryColumn(`SELECT priority FROM weir.target_queue WHERE kind = 'digest'`))
}

func TestResolve_NamedIndexQueuesItsPlatformImages(t *testing.T) {
	f := newFixture(t)
	r := registrytest.Start(t)
	f.publishSource(r.Source(source))
	f.execSQL(`INSERT INTO weir.nodes (id, version) VALUES ('test', 'test')`)
	amd, arm := r.PushImage(app, "", "one", amd64), r.PushImage(app, "", "one", arm64)
	prefix := r.Host + "/" + app + "@"
	f.enqueueTarget(prefix+r.PushIndex(app, "", amd, arm).Digest.String(), 0)
	require.Equal(t, 1, f.resolveAll())

	require.ElementsMatch(t, []string{prefix + amd.Digest.String(), prefix + arm.Digest.String()},
		f.queryColumn(`SELECT target FROM weir.targets WHERE kind = 'digest' AND status = 'pending'`))
	require.Empty(t, f.listTags())
	requestCount := r.Count("")
	f.advanceClock()
	f.resolveAll()
	require.Equal(t, requestCount, r.Count(""), "a digest is read once")
}

func TestResolve_NamedHubDigestIsDueUnverified(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource()
	f.execSQL(`INSERT INTO weir.nodes (id, version) VALUES ('test', 'test')`)
	target := hubApp + "@" + fakehub.Digest("one")
	f.enqueueTarget(target, 0)
	require.Equal(t, 1, f.resolveAll())
	require.Equal(t, []string{"done 1"}, f.listAnchors())
	require.Equal(t, []string{target}, f.queryColumn(`SELECT target FROM weir.targets WHERE kind = 'digest' AND due_at <= now()`))
	require.Empty(t, f.hub.Requests(fakehub.Match{}))
}
