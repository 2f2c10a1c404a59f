package coverage_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/configtest"
)

func TestListLines_PatternWithoutMatchIsGapBesideOneThatMatches(t *testing.T) {
	f := newImageFixture(t)
	f.Scan(weirtype.Done, report)
	f.Configure("syft", `team/*", "team/*-prd", "team/a?p`)
	f.Enqueue(source, "", f.Name(app+":1-prd"))
	f.Discover()
	f.requireLines(scanned, "team/*-prd no_match", "team/app:1-prd not_resolved")
}

func TestListLines_EmptiedRepositoryIsGapOnlyIfNamed(t *testing.T) {
	f := newImageFixture(t)
	f.Scan(weirtype.Done, report)
	f.Discover("team/emptied")
	f.Resolve()
	f.requireLines(scanned)
	f.Configure("syft", `team/*", "team/emptied`)
	f.Discover()
	f.requireLines(scanned, "team/emptied missing")
}

func TestListLines_InvalidNamesAreGaps(t *testing.T) {
	f := newImageFixture(t)
	f.Scan(weirtype.Done, report)
	f.Exec(`INSERT INTO weir.invalid_names (source, query, name) VALUES ('reg', 'team/*', 'team/Bad Name'), ('reg', 'removed/*', 'removed/X')`)
	f.Registry.StubResponse("/tags/list", http.StatusOK, `{"tags":["1","1.1+build5"]}`)
	f.Resolve()
	f.requireLines(scanned, "team/Bad Name invalid_name", "team/app:1.1+build5 syft unsupported")
}

func TestListLines_PinnedDigestStaysAfterItsTagMoves(t *testing.T) {
	f := newImageFixture(t)
	old := app + "@" + f.getOnlyLine().Digest
	f.Enqueue(source, "", f.Name(old))
	f.requireLines("team/app:1 linux/amd64 syft waiting")
	f.Scan(weirtype.Failed, "")
	f.Registry.PushImage(app, "1", "two", amd64)
	f.Resolve()
	f.Scan(weirtype.Done, report)
	f.requireLines(scanned, old+" linux/amd64 syft failed")
}

func TestListLines_PinnedIndexHasOneLinePerPlatform(t *testing.T) {
	f := newImageFixture(t)
	amd, arm := f.Registry.PushImage("vendor/db", "", "db", amd64), f.Registry.PushImage("vendor/db", "", "db", arm64)
	index, unknown := "vendor/db@"+f.Registry.PushIndex("vendor/db", "", amd, arm).Digest.String(), "vendor/db@"+fakehub.Digest("unknown")
	f.Enqueue(source, "", f.Name(index), f.Name(unknown))
	f.Resolve()
	f.Scan(weirtype.Done, report)

	f.requireFilteredLines(weirtype.CoverageFilter{References: []string{index}},
		"vendor/db@"+amd.Digest.String()+" linux/amd64 syft ok", "vendor/db@"+arm.Digest.String()+" linux/arm64 syft ok")
	f.requireFilteredLines(weirtype.CoverageFilter{References: []string{unknown}}, unknown+" syft unverified")
}

func TestListLines_TagPushedBeyondMaxTagsIsFiltered(t *testing.T) {
	f := newImageFixture(t, "resolver: {max_tags: 1}")
	f.Registry.PushImage(app, "2", "two", amd64)
	f.Registry.PushImage(app, "1", "three", amd64)
	f.Resolve()
	f.Scan(weirtype.Done, report)
	f.requireLines("team/app:2 linux/amd64 syft ok", "team/app:1 syft filtered")
}

func TestListLines_ScannedPinIsGapUntilTheRegistryIdentifiesIt(t *testing.T) {
	f := newFixture(t)
	amd, arm := f.Registry.PushImage("vendor/db", "", "db", amd64), f.Registry.PushImage("vendor/db", "", "db", arm64)
	index := "vendor/db@" + f.Registry.PushIndex("vendor/db", "", amd, arm).Digest.String()
	filter := weirtype.CoverageFilter{References: []string{index}}
	f.Enqueue(source, "", f.Name(index))
	f.Scan(weirtype.Done, report)
	f.requireFilteredLines(filter, index+" syft unverified")

	f.Registry.StubResponse("/manifests/", http.StatusServiceUnavailable, "")
	f.Resolve()
	f.requireFilteredLines(filter, index+" syft unverified")
	require.Contains(t, f.listLines(filter)[0].Detail, "HTTP 503")
	var status string
	require.NoError(t, f.Pool.QueryRow(t.Context(), `SELECT status FROM weir.target_queue WHERE kind = 'anchor'`).Scan(&status))
	require.Equal(t, weirtype.StatusDeferred, status, "the anchor must be retried")

	f.Registry.ClearStubs()
	f.Resolve()
	f.requireFilteredLines(filter, "vendor/db@"+amd.Digest.String()+" linux/amd64 syft waiting", "vendor/db@"+arm.Digest.String()+" linux/arm64 syft waiting")
}

func TestListLines_PinThatNoProviderCanIdentifyIsCoveredAndMarked(t *testing.T) {
	f := newFixture(t)
	configtest.Publish(t, f.Pool, "scanners: [syft]\nsources:\n  hub: {driver: dockerhub-namespace, url: '"+f.Registry.URL+"'}")
	f.Enqueue("hub", "", "vendor/db@"+fakehub.Digest("unknown"))
	f.Scan(weirtype.Done, report)
	require.Equal(t, weirtype.CoverageCounts{Covered: 1, PlatformUnverified: 1}, f.summarize(weirtype.CoverageFilter{}).CoverageCounts)
}
