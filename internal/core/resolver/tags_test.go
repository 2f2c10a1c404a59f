package resolver_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/registrytest"
	"github.com/weirq/weir/queries"
)

func TestTags_DigestWithoutTagIsSuperseded(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource()
	one, two := fakehub.NewTag("latest", "one", amd64, arm64), fakehub.NewTag("latest", "two")
	f.hub.SetTags(app, one, fakehub.NewTag("v1", "one", amd64, arm64))
	f.admitAnchors("", hubApp)
	f.resolveAll()

	f.hub.Push(app, two)
	f.resolveAgain()
	require.False(t, f.isSuperseded(getTarget(one)), "v1 still points at it")
	require.Equal(t, []string{one.Digest + " false", two.Digest + " true"},
		f.queryColumn(`SELECT digest || ' ' || (until IS NULL) FROM weir.tags WHERE tag = 'latest' AND image_platform = $1 ORDER BY since`, amd64))

	f.hub.DeleteTag(app, "v1")
	f.resolveAgain()
	require.Equal(t, []string{"latest"}, f.listTags())
	require.True(t, f.isSuperseded(getTarget(one)))
	require.True(t, f.isSuperseded(hubApp+"@"+one.Digest))
	for _, target := range []string{getTarget(two), hubApp + "@" + fakehub.Digest("by hand"), "docker.io/team/mirror@" + one.Digest, hubApp} {
		require.False(t, f.isSuperseded(target), target)
	}

	f.hub.Push(app, one)
	f.resolveAgain()
	require.False(t, f.isSuperseded(getTarget(one)), "a rollback")
}

func TestTags_PartialListingRemovesNoTag(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource()
	f.hub.SetTags(app, newTwoPagesOfTags()...)
	f.admitAnchors("", hubApp)
	f.resolveAll()

	fault := f.hub.Inject(fakehub.Match{Endpoint: fakehub.Tags, Page: 2}, fakehub.Fault{Status: http.StatusNotFound})
	f.resolveAgain()
	require.Len(t, f.listTags(), 101, "a partial listing")

	fault.Clear()
	f.publishNamespaceSource("resolver: {max_tags: 2}")
	f.resolveAgain()
	require.Len(t, f.listTags(), 101, "max_tags")

	f.hub.SetTags(app, newTwoPagesOfTags()[0])
	f.resolveAgain()
	require.Len(t, f.listTags(), 1)
}

func TestTags_RegistryDistinguishesDeletedFromBeyondMaxTags(t *testing.T) {
	f := newFixture(t)
	r := registrytest.Start(t)
	f.publishSource(r.Source(source, "resolver: {max_tags: 2}"))
	for _, tag := range []string{"1", "2", "3"} {
		r.PushImage(app, tag, tag, amd64)
	}
	f.admitAnchors("", r.Host+"/"+app)
	f.resolveAll()

	r.DeleteTag(app, "3")
	r.PushImage(app, "4", "4", amd64)
	r.PushImage(app, "5", "5", amd64)
	f.resolveAgain()
	require.Equal(t, []string{"1 max_tags", "2 max_tags", "4", "5"}, f.listTags())
}

func TestTags_UnchangedRefreshFetchesAndWritesNothing(t *testing.T) {
	f := newFixture(t)
	r := registrytest.Start(t)
	f.publishSource(r.Source(source, "resolver: {image_platforms: [linux/amd64], exclude_tags: [dev]}"))
	r.PushIndex(app, "multi", r.PushImage(app, "", "one", arm64), r.PushImage(app, "", "one", amd64))
	r.PushImage(app, "single", "two", amd64)
	r.PushImage(app, "dev", "three", amd64)
	r.PushIndex(app, "hollow")
	f.admitAnchors("", r.Host+"/"+app)
	f.resolveAll()
	require.Len(t, f.listDigests(), 2)

	const versions = `SELECT 't' || ctid || xmin FROM weir.tags UNION ALL SELECT 's' || ctid || xmin FROM weir.skip_deltas
		UNION ALL SELECT 'q' || ctid || xmin FROM weir.target_queue WHERE kind = 'digest'`
	f.advanceClock()
	before, pulls := f.queryColumn(versions), r.Count("GET /v2/team/app/manifests")
	require.Equal(t, 1, f.resolveAll())
	require.Equal(t, before, f.queryColumn(versions))

	f.publishSource(r.Source(source, "resolver: {exclude_tags: [dev]}"))
	f.resolveAgain()
	require.Len(t, f.listDigests(), 3, "the platform that was added")
	require.Equal(t, pulls, r.Count("GET /v2/team/app/manifests"))
}

func TestTags_UnreadableTagKeepsImagesAndRefreshInterval(t *testing.T) {
	f := newFixture(t)
	r := registrytest.Start(t)
	f.publishSource(r.Source(source, "retry: {backoff_min: 40m}"))
	r.PushImage(app, "flaky", "one", amd64)
	r.PushImage(app, "old", "two", amd64)
	f.admitAnchors("", r.Host+"/"+app)
	f.resolveAll()

	r.DeleteTag(app, "old")
	r.PushImage(app, "broken", "three", amd64)
	r.StubResponse("/manifests/", http.StatusInternalServerError, "")
	for range 4 {
		f.resolveAgain()
	}
	require.Equal(t, []string{"broken unreadable", "flaky"}, f.listTags())
	require.Equal(t, []string{"deferred 1 server_error"}, f.listAnchors())
	require.Equal(t, []string{"01:00:00"}, f.queryColumn(`SELECT due_at - updated_at FROM weir.targets WHERE kind = 'anchor'`))

	r.ClearStubs()
	f.resolveAgain()
	require.Equal(t, []string{"broken", "flaky"}, f.listTags())
}

func TestTags_TagAnchorOverridesPatterns(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource("resolver: {exclude_tags: ['dev*']}")
	dev := fakehub.NewTag("dev", "one")
	f.hub.SetTags(app, dev, fakehub.NewTag("dev2", "two"), fakehub.NewTag("v1", "three"))
	f.admitAnchors("", hubApp+":dev")
	f.resolveAll()
	require.Equal(t, []string{getTarget(dev)}, f.listDigests())

	f.admitAnchors("", hubApp)
	f.resolveAll()
	require.Equal(t, []string{"dev", "dev2 tag_filter", "v1"}, f.listTags())

	f.hub.DeleteTag(app, "dev")
	_, err := enqueue.New(f.pool).Enqueue(t.Context(), []string{app + ":dev"}, weirtype.EnqueueOptions{})
	require.NoError(t, err)
	f.resolveAll()
	require.Equal(t, []string{"dev2 tag_filter", "v1"}, f.listTags())
	require.Equal(t, []string{"done 1", "deferred 1 not_found"}, f.listAnchors())
}

func TestTags_SlowListingKeepsNewerRows(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource()
	tags := newTwoPagesOfTags()
	f.hub.SetTags(app, append(tags, fakehub.NewTag("latest", "one"))...)
	f.admitAnchors("", hubApp)
	f.resolveAll()

	f.advanceClock()
	blocked := f.blockPage(2)
	wait := f.startResolve(t.Context(), f.dispatchOne())
	<-blocked.Reached()
	newer := fakehub.NewTag("latest", "two")
	f.hub.SetTags(app, newer)
	f.admitAnchors("", hubApp+":latest")
	f.resolveAll()

	f.hub.SetTags(app, append(tags, fakehub.NewTag("latest", "stale"))...)
	blocked.Clear()
	require.NoError(t, wait())
	require.Equal(t, []string{newer.Digest}, f.queryColumn(`SELECT digest FROM weir.tags WHERE tag = 'latest' AND until IS NULL`))
}

func TestTags_SkipCountsMatchCurrentRows(t *testing.T) {
	f := newFixture(t)
	f.publishNamespaceSource("resolver: {image_platforms: [linux/amd64]}")
	release := fakehub.NewTag("v1", "one", amd64, arm64).Attested()
	f.hub.SetTags(app, release.Signature(), release)
	f.admitAnchors("", hubApp)
	readSkipCounts := func() map[provider.Skip]int64 {
		rows, err := queries.New(f.pool).ListSkipped(t.Context())
		require.NoError(t, err)
		counts := map[provider.Skip]int64{}
		for _, row := range rows {
			counts[provider.Skip(row.Reason)] = row.N
		}
		return counts
	}
	f.resolveTask(f.dispatchOne())
	require.Equal(t, map[provider.Skip]int64{provider.SkipSignature: 1, provider.SkipAttestation: 2, provider.SkipPlatformFilter: 1}, readSkipCounts())

	f.publishNamespaceSource()
	f.hub.SetTags(app, release)
	f.resolveAgain()
	require.Equal(t, map[provider.Skip]int64{provider.SkipAttestation: 2}, readSkipCounts())
	require.NoError(t, f.CompactSkipCounts(t.Context()))
	require.Empty(t, f.queryColumn(`SELECT reason FROM weir.skip_deltas GROUP BY reason HAVING count(*) > 1`))
}
