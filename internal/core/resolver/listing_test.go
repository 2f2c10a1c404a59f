package resolver_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/registrytest"
)

const tagHead = "HEAD /v2/team/app/manifests/"

// startRegistry publishes a registry source and admits app, whose tags are t0000 and up.
func (f *fixture) startRegistry(tagCount int, settings ...string) *registrytest.Registry {
	r := registrytest.Start(f)
	f.publishSource(r.Source(source, settings...))
	image := r.PushImage(app, "", "one", amd64)
	for i := range tagCount {
		r.PushIndex(app, fmt.Sprintf("t%04d", i), image)
	}
	f.admitAnchors("", r.Host+"/"+app)
	return r
}

func serveTagList(r *registrytest.Registry, names []string) {
	r.Intercept(app+"/tags/list", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_ = json.MarshalWrite(w, map[string][]string{"tags": names})
	})
}

func TestListing_ResumesAcrossCooldownsAndRestarts(t *testing.T) {
	f := newFixture(t)
	r := f.startRegistry(1500)
	var requestCount atomic.Int64
	r.Intercept(tagHead, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if requestCount.Add(1)%400 == 0 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		next.ServeHTTP(w, req)
	})
	for range 3 {
		require.Equal(t, 1, f.resolveAll())
		require.Equal(t, []string{"pending 0"}, f.queryColumn(`SELECT status || ' ' || attempts FROM weir.targets WHERE kind = 'anchor'`))
		f.execSQL(`UPDATE weir.budgets SET cooldown_until = now()`)
		f.Resolver = f.newResolver()
	}
	f.resolveAll()

	require.Equal(t, []string{"done 1"}, f.listAnchors())
	require.Len(t, f.listTags(), 1500)
	require.Equal(t, 1500+3, r.Count(tagHead), "only the rejected requests are repeated")
	require.Equal(t, 2, r.Count("/tags/list"))
	require.Empty(t, f.queryColumn(`SELECT anchor_id FROM weir.listing_checkpoints UNION ALL SELECT anchor_id FROM weir.listed_tags`))
}

func TestListing_ResumesAfterCrash(t *testing.T) {
	f := newFixture(t)
	r := f.startRegistry(10, "retry: {lease: 1h}")
	r.Intercept(tagHead+"t0009", func(_ http.ResponseWriter, req *http.Request, _ http.Handler) { <-req.Context().Done() })
	ctx, cancel := context.WithCancel(t.Context())
	wait := f.startResolve(ctx, f.dispatchOne())
	testutil.WaitUntil(t, "a checkpoint after nine tags", func() bool { return len(f.listTags()) == 9 })
	f.execSQL(`UPDATE weir.leases SET expires_at = now()`)
	cancel()
	require.Error(t, wait())

	r.ClearStubs()
	require.NoError(t, queue.ExpireLeases(t.Context(), f.pool))
	headCount := r.Count(tagHead + "t0000")
	f.resolveAll()
	require.Len(t, f.listTags(), 10)
	require.Equal(t, headCount, r.Count(tagHead+"t0000"))
	require.Equal(t, 1, r.Count("/tags/list"))
}

func TestListing_EndsTagsOnlyAfterItsLastAttempt(t *testing.T) {
	f := newFixture(t)
	r := f.startRegistry(6)
	f.resolveAll()

	r.DeleteTag(app, "t0000")
	r.SetPagination(2, "")
	var isFailing atomic.Bool
	isFailing.Store(true)
	r.Intercept("cursor=", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if isFailing.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		next.ServeHTTP(w, req)
	})
	f.resolveAgain()
	require.Len(t, f.listTags(), 6)

	isFailing.Store(false)
	f.resolveAgain()
	require.Equal(t, []string{"t0001", "t0002", "t0003", "t0004", "t0005"}, f.listTags())
	require.Equal(t, 2, r.Count(tagHead+"t0001"), "once per listing")
}

func TestListing_RestartsWhenItsCursorIsRejected(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource()
	f.hub.SetTags(app, newTwoPagesOfTags()...)
	f.admitAnchors("", hubApp)
	f.hub.Inject(fakehub.Match{Endpoint: fakehub.Tags, Page: 2}, fakehub.Fault{Status: http.StatusBadRequest})
	f.resolveAll()
	f.resolveAgain()
	require.Len(t, f.hub.Requests(fakehub.Match{Endpoint: fakehub.Tags, Page: 1}), 1)
	f.resolveAgain()
	require.Len(t, f.hub.Requests(fakehub.Match{Endpoint: fakehub.Tags, Page: 1}), 2)
}

func TestListing_RequeueBetweenAttemptsCausesAnotherListing(t *testing.T) {
	f := newFixture(t)
	r := f.startRegistry(4)
	r.StubResponse(tagHead+"t0003", http.StatusTooManyRequests, "")
	f.resolveAll()

	r.ClearStubs()
	moved := r.PushImage(app, "t0000", "two", amd64)
	f.execSQL(`UPDATE weir.budgets SET cooldown_until = now();
		SELECT weir.requeue(ARRAY(SELECT id FROM weir.target_queue WHERE kind = 'anchor'), clock_timestamp())`)
	require.Equal(t, 2, f.resolveAll())
	require.Equal(t, []string{moved.Digest.String()}, f.queryColumn(`SELECT digest FROM weir.tags WHERE tag = 't0000' AND until IS NULL`))
}

func TestListing_RetriesOnlyTheFailedManifest(t *testing.T) {
	f := newFixture(t)
	r := f.startRegistry(30)
	r.StubResponse(tagHead+"t0007", http.StatusPreconditionFailed, "")
	require.Equal(t, &provider.Failure{Category: provider.PolicyDenied, Status: http.StatusPreconditionFailed}, f.Resolve(t.Context(), f.dispatchOne()))
	require.Contains(t, f.listTags(), "t0007 unreadable")
	require.Equal(t, []string{"policy_denied 412"}, f.queryColumn(`SELECT category || ' ' || http_status FROM weir.listings`))

	r.ClearStubs()
	f.resolveAgain()
	require.Equal(t, []string{"done 2"}, f.listAnchors())
	require.Len(t, f.listTags(), 30)
	require.Contains(t, f.listTags(), "t0007")
	require.Equal(t, 30+1, r.Count(tagHead))
	require.Equal(t, 1, r.Count("/tags/list"))
}

func TestListing_FailedManifestDoesNotPreventRefresh(t *testing.T) {
	f := newFixture(t)
	r := f.startRegistry(2)
	r.StubResponse(tagHead+"t0001", http.StatusInternalServerError, "")
	f.resolveAll()

	r.PushImage(app, "new", "two", amd64)
	f.execSQL(`UPDATE weir.listing_checkpoints SET state = jsonb_set(state::jsonb, '{expires_at}',
		to_jsonb((state ->> 'expires_at')::timestamptz - interval '1 hour'))`)
	f.resolveAgain()
	require.Equal(t, []string{"new", "t0000", "t0001 unreadable"}, f.listTags())
}

func TestListing_ListedTagWithoutManifestIsUnreadableUntilUnlisted(t *testing.T) {
	f := newFixture(t)
	r := f.startRegistry(2)
	serveTagList(r, []string{"t0000", "t0001", "deleted"})
	f.resolveAll()
	f.resolveAgain()
	require.Equal(t, []string{"deleted unreadable", "t0000", "t0001"}, f.listTags())
	require.Equal(t, []string{"deferred 2 bad_reply"}, f.listAnchors())

	r.ClearStubs()
	r.PushImage(app, "new", "two", amd64)
	f.resolveAgain()
	require.Equal(t, []string{"new", "t0000", "t0001"}, f.listTags())
	require.Equal(t, []string{"done 3"}, f.listAnchors())
	require.Equal(t, 1, r.Count(tagHead+"t0000"))
}

func TestListing_YieldsToWaitingAnchorAfterQuantum(t *testing.T) {
	f := newFixture(t)
	r := f.startRegistry(1200, "resolver: {concurrency: 1}")
	var names []string
	for i := range 1200 {
		names = append(names, fmt.Sprintf("t%04d", i))
	}
	serveTagList(r, names) // One page, as from a registry that ignores n.
	r.PushImage("team/small", "latest", "small", amd64)
	f.admitAnchors("", r.Host+"/team/small")

	f.resolveTask(f.dispatchOne())
	f.resolveTask(f.dispatchOne())
	require.Equal(t, []string{"pending 0", "done 1"}, f.listAnchors())
	f.resolveAll()
	require.Len(t, f.listTags(), 1200+1)
	require.Equal(t, 1200, r.Count(tagHead))
}

func TestListing_UsesIdleConcurrency(t *testing.T) {
	f := newFixture(t)
	r := f.startRegistry(100, "resolver: {concurrency: 8}")
	const limit = 32
	var blockedCount atomic.Int64
	var once sync.Once
	release := make(chan struct{})
	r.Intercept(tagHead, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.URL.Path >= "/v2/team/app/manifests/t0050" {
			if blockedCount.Add(1) == limit {
				once.Do(func() { close(release) })
			}
			select {
			case <-release:
			case <-req.Context().Done():
			}
		}
		next.ServeHTTP(w, req)
	})
	f.resolveAll()
	require.Equal(t, []string{"done 1"}, f.listAnchors())
}

func TestListing_RecordsABoundedNumberOfInvalidTags(t *testing.T) {
	f := newFixture(t)
	r := f.startRegistry(1)
	names := []string{"t0000", "1.1+build5", "a\x00b"}
	for i := range 5000 {
		names = append(names, fmt.Sprint(i, strings.Repeat("x", 200)))
	}
	serveTagList(r, names)
	f.resolveAll()
	require.Len(t, f.listTags(), 1+100+1)
	require.Subset(t, f.listTags(), []string{"t0000", "1.1+build5 invalid_tag", `a\x00b invalid_tag`, "[further invalid tags] invalid_tag"})

	r.ClearStubs()
	f.resolveAgain()
	require.Equal(t, []string{"t0000"}, f.listTags())
}

func TestListing_ImageTaggedWithADigestIsQueued(t *testing.T) {
	f := newFixture(t)
	r := f.startRegistry(0)
	r.PushImage(app, "sha256-"+strings.Repeat("ab", 32), "mirrored", amd64)
	f.resolveAll()
	require.Len(t, f.listDigests(), 1)
}

func TestListing_HubTagBeyondMaxTagsLosesItsImages(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource("resolver: {max_tags: 2}")
	f.hub.SetTags(app, fakehub.NewTag("1.0", "one"), fakehub.NewTag("named", "two"))
	f.admitAnchors("", hubApp, hubApp+":named")
	f.resolveAll()

	f.hub.Push(app, fakehub.NewTag("2.0", "three"))
	f.hub.Push(app, fakehub.NewTag("3.0", "four"))
	f.resolveAgain()
	require.Equal(t, []string{"1.0 max_tags", "2.0", "3.0", "named"}, f.listTags())
}
