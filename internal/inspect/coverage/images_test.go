package coverage_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/coveragetest"
)

const week = 7 * 24 * time.Hour

func TestListLines_OnePerTagPlatformAndScanner(t *testing.T) {
	f := newFixture(t)
	f.Configure("syft, grype", coveragetest.Query)
	one := f.Registry.PushImage(app, "1", "one", amd64)
	index := f.Registry.PushIndex(app, "multi", one, f.Registry.PushImage(app, "", "one", arm64), f.Registry.PushImage(app, "", "one", "unknown/unknown"))
	f.Registry.PushImage(app, "sha256-"+one.Digest.Hex+".sig", "signature", amd64)
	f.Discover(app)
	f.Resolve()
	f.Scan(weirtype.Done, report)

	f.requireLines(
		"team/app:1 linux/amd64 syft ok", "team/app:1 linux/amd64 grype waiting",
		"team/app:multi linux/amd64 syft ok", "team/app:multi linux/amd64 grype waiting",
		"team/app:multi linux/arm64 syft ok", "team/app:multi linux/arm64 grype waiting")
	line := f.listLines(weirtype.CoverageFilter{Scanner: "syft"})[1]
	require.Equal(t, []string{one.Digest.String(), index.Digest.String(), coveragetest.Query, "/reports/1", "abc"},
		[]string{line.Digest, line.IndexDigest, line.Query, *line.Output, *line.OutputSHA256})
	require.WithinDuration(t, time.Now(), *line.ScannedAt, time.Hour)
	require.NotNil(t, line.ListedAt)
}

func TestListLines_WaitingUntilDoneOrFailed(t *testing.T) {
	f := newImageFixture(t)
	f.requireLines("team/app:1 linux/amd64 syft waiting")
	claims := f.Claim("syft")
	require.Equal(t, "being scanned", f.getOnlyLine().Detail)
	f.Complete(claims, weirtype.Retry, report)
	f.requireLines("team/app:1 linux/amd64 syft waiting")
	require.Contains(t, f.getOnlyLine().Detail, "attempt 1 failed")
	require.Nil(t, f.getOnlyLine().Output, "a failed attempt's output is no report")

	f.Exec(`SELECT weir.requeue(ARRAY(SELECT id FROM weir.target_queue WHERE kind = 'digest'), clock_timestamp())`)
	f.Scan(weirtype.Failed, "")
	f.requireLines("team/app:1 linux/amd64 syft failed")
}

func TestListLines_ReleasedWithDelayIsNotShownAsQueued(t *testing.T) {
	f := newImageFixture(t)
	_, err := f.Queue.Complete(t.Context(), []weirtype.Ack{{Lease: f.Claim("syft")[0].Lease, Outcome: weirtype.Released, Delay: week}})
	require.NoError(t, err)
	require.Equal(t, "a worker returned it unscanned, with no attempt counted", f.getOnlyLine().Detail)
}

func TestListLines_RescanKeepsLastScanUntilStaleOrFailed(t *testing.T) {
	f := newImageFixture(t, weekly)
	f.Scan(weirtype.Done, report)
	f.Rescan()
	f.requireLines("team/app:1 linux/amd64 syft ok")
	require.Equal(t, weirtype.StatusPending, f.getOnlyLine().Status)

	coveragetest.AgeScans(t, f.Pool, week)
	f.requireLines("team/app:1 linux/amd64 syft stale")
	require.Equal(t, "/reports/1", *f.getOnlyLine().Output)
	f.Scan(weirtype.Done, `{"output":"/reports/2"}`)
	f.requireLines("team/app:1 linux/amd64 syft ok")

	f.Rescan()
	f.Scan(weirtype.Failed, report)
	f.requireLines("team/app:1 linux/amd64 syft failed")
	require.Equal(t, "/reports/2", *f.getOnlyLine().Output)
}

func TestListLines_StaleWithoutANode(t *testing.T) {
	f := newImageFixture(t)
	f.Scan(weirtype.Done, report)
	coveragetest.AgeScans(t, f.Pool, week)
	f.requireLines("team/app:1 linux/amd64 syft ok")
	f.Configure("syft", coveragetest.Query, weekly)
	f.requireLines("team/app:1 linux/amd64 syft stale")
	f.Configure("syft", "team/app", weekly)
	f.requireFilteredLines(weirtype.CoverageFilter{Query: coveragetest.Query}, "team/app:1 linux/amd64 syft retired")
}

func TestListLines_SharedResultHasOriginalScan(t *testing.T) {
	f := newImageFixture(t)
	acquire := func() ([]weirtype.Claim, weirtype.Content) {
		claims := f.Claim("syft")
		contents, err := f.Queue.AcquireContents(t.Context(), []weirtype.ContentRequest{{Lease: claims[0].Lease, Digest: "same"}})
		require.NoError(t, err)
		return claims, contents[0]
	}
	first, _ := acquire()
	f.Complete(first, weirtype.Done, report)
	coveragetest.AgeScans(t, f.Pool, week)
	f.Registry.PushImage("team/mirror", "1", "one", amd64)
	f.Discover("team/mirror")
	f.Resolve()
	second, content := acquire()
	f.Complete(second, weirtype.Done, string(content.Result))

	lines := f.listLines(weirtype.CoverageFilter{})
	require.Equal(t, lines[0].ScannedAt, lines[1].ScannedAt)
	require.Equal(t, lines[0].ID, lines[1].SameAs)
	require.Equal(t, "/reports/1", *lines[1].Output)
}

func TestListLines_StoppedSourceAffectsOnlyUnscannedImages(t *testing.T) {
	f := newImageFixture(t)
	f.Scan(weirtype.Done, report)
	f.Registry.PushImage(app, "2", "two", amd64)
	f.Resolve()
	f.Discover("team/new")

	for _, stop := range []struct {
		reason string
		do     func()
	}{
		{"paused", f.Pause},
		{"disabled", func() { f.Configure("syft", coveragetest.Query, "enabled: false") }},
		{"retired", func() {
			configtest.Publish(t, f.Pool, "scanners: [syft]\nsources: {ci: {driver: external, platform: github}}")
		}},
	} {
		stop.do()
		f.requireLines("team/app:1 linux/amd64 syft ok", "team/app:2 linux/amd64 syft "+stop.reason, "team/new "+stop.reason)
	}
}

func TestListLines_HeldRowsAreColdForEveryScanner(t *testing.T) {
	f := newImageFixture(t)
	f.Discover("team/new")
	f.Configure("syft", "other/*")
	retired := weirtype.CoverageFilter{Query: coveragetest.Query}
	f.requireFilteredLines(retired, "team/app:1 linux/amd64 syft waiting", "team/new retired")

	f.Apply("", "not ours")
	f.Configure("syft, grype", "other/*")
	f.requireFilteredLines(retired, "team/app:1 linux/amd64 syft cold", "team/app:1 linux/amd64 grype cold", "team/new cold")
}

func TestListLines_NewScannerIsGapBeforeBackfill(t *testing.T) {
	f := newImageFixture(t)
	f.Enqueue("ci", "", "build 1")
	f.Scan(weirtype.Done, report)
	f.Configure("syft, grype", coveragetest.Query)
	grype := weirtype.CoverageFilter{Scanner: "grype"}
	f.requireFilteredLines(grype, "team/app:1 linux/amd64 grype not_queued", "build 1 grype not_queued")
	require.NoError(t, queue.Sweep(t.Context(), f.Pool))
	f.requireFilteredLines(grype, "team/app:1 linux/amd64 grype waiting", "build 1 grype waiting")
}

func TestListLines_FilteredImagesAreAllowableGaps(t *testing.T) {
	f := newFixture(t, `resolver: {exclude_tags: ["*-rc"], image_platforms: [linux/amd64], max_tags: 1}`)
	arm := f.Registry.PushImage(app, "", "two", arm64)
	f.Registry.PushIndex(app, "2", f.Registry.PushImage(app, "", "two", amd64), arm)
	f.Registry.PushImage(app, "1", "one", amd64)
	f.Registry.PushImage(app, "3-rc", "three", amd64)
	f.Discover(app)
	f.Resolve()
	f.Scan(weirtype.Done, report)
	f.requireLines("team/app:2 linux/amd64 syft ok", "team/app:2 linux/arm64 syft filtered", "team/app:1 syft filtered", "team/app:3-rc syft filtered")
	for _, line := range f.listLines(weirtype.CoverageFilter{Allow: []weirtype.GapReason{weirtype.GapFiltered}}) {
		require.Equal(t, line.Gap != nil, line.Allowed)
	}

	f.Enqueue(source, "", f.Name(app+"@"+arm.Digest.String()))
	f.requireLines("team/app:2 linux/amd64 syft ok", "team/app:2 linux/arm64 syft waiting", "team/app:1 syft filtered", "team/app:3-rc syft filtered")
}

func TestListLines_UnreadableImagesAreGaps(t *testing.T) {
	f := newFixture(t)
	f.Registry.Push(app, "old", types.DockerManifestSchema1Signed, map[string]int{"schemaVersion": 1})
	f.Registry.PushImage(app, "broken", "one", amd64)
	f.Registry.StubResponse("/manifests/broken", http.StatusInternalServerError, "")
	f.Discover(app)
	f.Resolve()
	f.requireLines("team/app:old syft unsupported", "team/app:broken syft unreadable", "team/app listing_failed")
}

func TestListLines_OmitsSupersededDigests(t *testing.T) {
	f := newImageFixture(t)
	old := f.getOnlyLine().Digest
	f.Registry.PushImage(app, "1", "two", amd64)
	f.Resolve()
	pinned := app + "@" + fakehub.Digest("manual")
	f.Enqueue(source, "", f.Name(pinned))
	f.Enqueue("ci", "release", "acme/app@v1")

	current := []string{"team/app:1 linux/amd64 syft waiting", pinned + " syft waiting", "acme/app@v1 syft waiting"}
	f.requireLines(current...)
	f.requireFilteredLines(weirtype.CoverageFilter{IncludeSuperseded: true}, append(current, app+"@"+old+" syft waiting")...)
	f.requireFilteredLines(weirtype.CoverageFilter{Source: source}, current[:2]...)
	f.requireFilteredLines(weirtype.CoverageFilter{Query: "release"}, current[2])
	f.requireFilteredLines(weirtype.CoverageFilter{Query: coveragetest.Query}, current[0])
}

func TestListLines_AcceptsAnyResultJSON(t *testing.T) {
	f := newFixture(t)
	padding := strings.Repeat("x", 60_000)
	results := map[string]string{
		``: "", `null`: "", `7`: "", `["output"]`: "", `{"output":7}`: "", `{"output":"` + padding + `"}`: "",
		`{"output_sha256":{},"output":"a"}`:          "a",
		`{"note":"\u0000 \ud800","output":"b"}`:      "b",
		`{"padding":"` + padding + `","output":"c"}`: "c",
	}
	expected := map[string]string{}
	for result, output := range results {
		target := fmt.Sprint("build ", len(expected))
		f.Enqueue("ci", "", target)
		f.Scan(weirtype.Done, result)
		expected[target] = output
	}
	actual := map[string]string{}
	for _, line := range f.listLines(weirtype.CoverageFilter{Source: "ci"}) {
		require.Nil(t, line.Gap)
		if actual[line.Target] = ""; line.Output != nil {
			actual[line.Target] = *line.Output
		}
	}
	require.Equal(t, expected, actual)
}
