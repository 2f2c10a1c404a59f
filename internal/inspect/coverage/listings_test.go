package coverage_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/hubtest"
)

const scanned = "team/app:1 linux/amd64 syft ok"

func TestListLines_FailedListingIsGap(t *testing.T) {
	f := newFixture(t)
	f.Registry.PushImage(app, "1", "one", amd64)
	f.Discover(app)
	f.requireLines("team/app not_resolved")

	f.Registry.StubResponse("/tags/list", http.StatusBadGateway, "")
	f.Resolve()
	f.requireLines("team/app listing_failed")
	require.Contains(t, f.getOnlyLine().Detail, "server_error (HTTP 502)")

	f.Registry.ClearStubs()
	f.Resolve()
	f.Scan(weirtype.Done, report)
	f.requireLines(scanned)

	f.Registry.StubResponse("/tags/list", http.StatusBadGateway, "")
	f.Resolve()
	f.requireFilteredLines(weirtype.CoverageFilter{Scanner: "syft"}, scanned, "team/app listing_failed")
}

func TestListLines_MissingRepositoryAndTagAreGaps(t *testing.T) {
	f := newFixture(t)
	f.Registry.PushImage("other/app", "1", "one", amd64)
	f.Discover("team/emptied")
	f.Enqueue(source, "", f.Name("team/gone"), f.Name("other/app:1"), f.Name("other/app:2"))
	f.Resolve()
	f.requireLines("team/gone missing", "other/app:2 missing", "other/app:1 linux/amd64 syft waiting")
	require.NotNil(t, f.listLines(weirtype.CoverageFilter{})[0].ListedAt, "a tag enqueued by name has a listing of its own")
}

func TestListLines_OverdueListingIsGap(t *testing.T) {
	f := newImageFixture(t)
	f.Scan(weirtype.Done, report)
	age := func(d string) {
		f.Exec(`WITH l AS (UPDATE weir.listings SET completed_at = now() - $1::interval)
			UPDATE weir.query_states SET listed_at = now() - $1::interval`, d)
	}
	age("61 minutes")
	f.requireLines(scanned)
	age("3 hours")
	f.requireLines(scanned, "team/app listing_overdue", "team/* listing_overdue")
	f.Configure("syft", "team/*", "resolver: {refresh_interval: off}", "pass_interval: 1d")
	f.requireLines(scanned)
	f.Configure("syft", "team/a*")
	f.requireLines(scanned, "team/app retired", "team/a* not_listed")
}

func TestListLines_FailedOrEmptyQueryIsGap(t *testing.T) {
	f := newFixture(t)
	f.requireLines("team/* not_listed")
	f.Discover()
	f.requireLines("team/* no_match")
	f.Discover(app)
	f.requireLines("team/app not_resolved")
	f.Exec(`UPDATE weir.query_states SET category = 'forbidden', http_status = 403`)
	f.requireLines("team/* listing_failed", "team/app not_resolved")
	f.Pause()
	f.requireLines("team/* paused", "team/app paused")
}

func TestListLines_SearchWithRetriesIsGap(t *testing.T) {
	f, hub := newFixture(t), hubtest.Start(t)
	configtest.Publish(t, f.Pool, "scanners: [syft]\nsources:\n"+hub.Source("hub", "dockerhub-search", "queries: [term]", "resolver: {max_tags: 2}"))
	hub.SetTags("a/few", fakehub.NewTag("1", "few", amd64))
	hub.SetTags("a/many", fakehub.NewTag("3", "3", amd64), fakehub.NewTag("2", "2", amd64), fakehub.NewTag("1", "1", amd64))
	f.Enqueue("hub", "term", "a/few", "a/many")
	f.Discover()
	f.Resolve()
	f.Scan(weirtype.Done, report)
	sampled := []string{
		"docker.io/a/few:1 linux/amd64 syft ok", "docker.io/a/many:2 linux/amd64 syft ok", "docker.io/a/many:3 linux/amd64 syft ok",
		"docker.io/a/many filtered",
	}
	f.requireLines(sampled...)

	f.Exec(`INSERT INTO weir.retries (source, query, policy_hash, pass_kind, first_page, last_page, next_page, due_at)
		SELECT source, query, policy_hash, 'deep', 2, 2, 2, now() FROM weir.source_queries`)
	f.requireLines(append(sampled, "term listing_failed")...)
	f.Exec(`DELETE FROM weir.retries; UPDATE weir.query_states SET category = 'timeout', listed_at = NULL`)
	f.requireLines(sampled...)
	f.Exec(`UPDATE weir.query_states SET failures = 1`)
	f.requireLines(append(sampled, "term listing_failed")...)
}

func TestListLines_RaisedMaxTagsIsGapUntilListed(t *testing.T) {
	f, hub := newFixture(t), hubtest.Start(t)
	configure := func(maxTags string) {
		configtest.Publish(t, f.Pool, "scanners: [syft]\nsources:\n"+hub.Source("hub", "dockerhub-search", "queries: [term]", "resolver: {max_tags: "+maxTags+"}"))
	}
	configure("1")
	hub.SetTags("a/b", fakehub.NewTag("2", "2", amd64), fakehub.NewTag("1", "1", amd64))
	f.Enqueue("hub", "term", "a/b")
	f.Discover()
	f.Resolve()
	f.Scan(weirtype.Done, report)

	configure("all")
	f.requireLines("docker.io/a/b:2 linux/amd64 syft ok", "docker.io/a/b filtered")
	f.Resolve()
	f.requireLines("docker.io/a/b:2 linux/amd64 syft ok", "docker.io/a/b:1 linux/amd64 syft waiting")
}

func TestListLines_ReenqueuedTagIsGapButRefreshIsNot(t *testing.T) {
	f := newFixture(t)
	f.Registry.PushImage(app, "1", "one", amd64)
	tag := f.Name(app + ":1")
	f.Enqueue(source, "", tag)
	f.Discover(app)
	f.Resolve()
	f.Scan(weirtype.Done, report)

	f.Exec(`UPDATE weir.revisits SET settled_at = settled_at - interval '1 hour';
		UPDATE weir.target_queue SET stale_before = stale_before - interval '1 hour'`)
	require.NoError(t, queue.Sweep(t.Context(), f.Pool))
	var status string
	require.NoError(t, f.Pool.QueryRow(t.Context(), `SELECT status FROM weir.targets WHERE target = $1`, tag).Scan(&status))
	require.Equal(t, weirtype.StatusPending, status, "the refresh is queued")
	f.requireLines(scanned)

	for _, refresh := range []string{"1h", "off"} {
		f.Configure("syft", "team/*", "resolver: {refresh_interval: "+refresh+"}")
		f.Enqueue(source, "", tag)
		f.requireLines(scanned, "team/app:1 not_resolved")
		f.Resolve()
		f.requireLines(scanned)
	}
}

func TestSummarize_HasOldestListing(t *testing.T) {
	f := newImageFixture(t, "resolver: {refresh_interval: off}")
	f.Scan(weirtype.Done, report)
	f.Exec(`UPDATE weir.listings SET completed_at = '2020-06-15 12:00Z'`)
	require.Equal(t, 2020, f.summarize(weirtype.CoverageFilter{}).Groups[0].OldestListing.Year())
}

func TestListLines_TagMovedToUnreadableManifestIsGap(t *testing.T) {
	f := newImageFixture(t)
	f.Scan(weirtype.Done, report)
	moved := f.Registry.PushImage(app, "1", "two", amd64)

	f.Registry.StubResponse("/manifests/1", http.StatusInternalServerError, "")
	f.Resolve()
	f.requireLines(scanned, "team/app listing_failed")

	f.Registry.ClearStubs()
	f.Registry.StubResponse("/manifests/"+moved.Digest.String(), http.StatusInternalServerError, "")
	f.Resolve()
	f.requireLines("team/app:1 syft unreadable", "team/app listing_failed")
}
