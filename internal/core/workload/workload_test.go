package workload_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/coveragetest"
)

type fixture struct {
	*coveragetest.Fixture
	t *testing.T
}

func newFixture(t *testing.T, settings ...string) fixture {
	t.Parallel()
	return fixture{coveragetest.New(t, settings...), t}
}

// pushImage returns the reference of a new image by digest.
func (f fixture) pushImage(repository, tag, content string) string {
	return f.Name(repository) + "@" + f.Registry.PushImage(repository, tag, content, "linux/amd64").Digest.String()
}

func (f fixture) syncImages(cluster string, images ...weirtype.RunningImage) {
	f.t.Helper()
	_, err := f.Client.SyncWorkloads(f.t.Context(), weirtype.WorkloadSync{Cluster: cluster, Images: images})
	require.NoError(f.t, err)
}

// listGaps returns each line's gap by target, and checks that the summary counts the same lines.
func (f fixture) listGaps(filter weirtype.CoverageFilter) map[string]weirtype.GapReason {
	f.t.Helper()
	gaps := map[string]weirtype.GapReason{}
	var counts weirtype.CoverageCounts
	for line, err := range f.Client.Coverage(f.t.Context(), filter) {
		require.NoError(f.t, err)
		counts.AddLine(line)
		if gaps[line.Target] = ""; line.Gap != nil {
			gaps[line.Target] = *line.Gap
		}
	}
	summary, err := f.Client.CoverageSummary(f.t.Context(), filter)
	require.NoError(f.t, err)
	require.Equal(f.t, counts, summary.CoverageCounts)
	return gaps
}

func (f fixture) requireDeployed(expected map[string]weirtype.GapReason) {
	f.t.Helper()
	require.Equal(f.t, expected, f.listGaps(weirtype.CoverageFilter{Deployed: true}))
}

func TestSync_PinsRunningImagesAndClaimsThemFirst(t *testing.T) {
	f := newFixture(t)
	other, running := f.pushImage("team/aaa", "1", "other"), f.pushImage("team/app", "1", "old")
	f.Discover("team/aaa", "team/app")
	f.Resolve()
	f.syncImages("prod", weirtype.RunningImage{Image: f.Name("team/app:1"), ImageID: running})
	f.syncImages("test", weirtype.RunningImage{Image: running})
	moved := f.pushImage("team/app", "1", "new")
	f.Resolve()

	claims, err := f.Queue.Claim(t.Context(), weirtype.ClaimRequest{Scanner: "syft", Owner: "worker", Limit: 1, Lease: time.Hour})
	require.NoError(t, err)
	require.Equal(t, running, claims[0].Target)
	f.requireDeployed(map[string]weirtype.GapReason{running: weirtype.GapWaiting})
	f.Complete(claims, weirtype.Done, "")
	f.requireDeployed(map[string]weirtype.GapReason{running: ""})

	f.syncImages("prod", weirtype.RunningImage{Image: moved})
	require.Equal(t, map[string]weirtype.GapReason{moved: weirtype.GapWaiting}, f.listGaps(weirtype.CoverageFilter{Cluster: "prod"}))
	require.Contains(t, f.listGaps(weirtype.CoverageFilter{}), running, "the cluster test still runs it")
	require.NoError(t, f.Client.RemoveCluster(t.Context(), "test"))
	require.Equal(t, map[string]weirtype.GapReason{other: weirtype.GapWaiting, moved: weirtype.GapWaiting}, f.listGaps(weirtype.CoverageFilter{}))
}

func TestSync_ResolvesEveryImageIDForm(t *testing.T) {
	f := newFixture(t)
	amd64, arm64 := f.Registry.PushImage("team/multi", "", "a", "linux/amd64"), f.Registry.PushImage("team/multi", "", "b", "linux/arm64")
	index := f.Registry.PushIndex("team/multi", "1", amd64, arm64)
	docker, mirrored, pending := f.pushImage("team/docker", "1", "c"), f.pushImage("team/mirrored", "1", "d"), f.pushImage("team/pending", "latest", "e")
	aliased, localID := f.pushImage("team/aliased", "1", "f"), "sha256:"+strings.Repeat("1", 64)
	replaceName := func(reference, name string) string { return name + "@" + strings.Split(reference, "@")[1] }
	f.Discover("team/mirrored")
	f.Resolve()

	images := []weirtype.RunningImage{
		{Image: f.Name("team/multi:1"), ImageID: f.Name("team/multi@" + index.Digest.String())},
		{Image: f.Name("team/docker:1"), ImageID: "docker-pullable://" + docker},
		{Image: "mirror.example/app:1", ImageID: replaceName(mirrored, "mirror.example/app")},
		{Image: f.Name("team/aliased:1"), ImageID: replaceName(aliased, f.Name("team/deleted"))},
		{Image: f.Name("team/pending")},
		{Image: f.Name("team/local:1"), ImageID: localID},
		{Image: f.Name("team/local:2"), ImageID: "docker://" + localID},
		{Image: f.Name("team/local:3"), ImageID: strings.Repeat("1", 64)},
		{Image: f.Name("team/local:4"), ImageID: "docker.io/library/import-2026-12-01@" + localID},
		{Image: "other.example/app:1", ImageID: "other.example/app@" + localID},
		{Image: "Not\x00Valid"},
	}
	for range 2 { // The second sync knows that team/deleted is missing.
		f.syncImages("prod", images...)
		f.Resolve()
	}
	f.Scan(weirtype.Done, "")
	f.requireDeployed(map[string]weirtype.GapReason{
		f.Name("team/multi@" + amd64.Digest.String()): "", f.Name("team/multi@" + arm64.Digest.String()): "",
		docker: "", mirrored: "", aliased: "", pending: "",
		f.Name("team/local:1"): weirtype.GapUnsupported, f.Name("team/local:2"): weirtype.GapUnsupported,
		f.Name("team/local:3"): weirtype.GapUnsupported, f.Name("team/local:4"): weirtype.GapUnsupported,
		"other.example/app@" + localID: weirtype.GapNoSource, `Not\x00Valid`: weirtype.GapUnsupported,
	})
	require.Equal(t, map[string]weirtype.GapReason{docker: "", "other.example/app@" + localID: weirtype.GapNoSource, "team/mirrored:2": weirtype.GapEmpty},
		f.listGaps(weirtype.CoverageFilter{Deployed: true, References: []string{"team/docker", "other.example/*", "team/mirrored:2"}}))
}

func TestSync_RevivesNoColdRow(t *testing.T) {
	f := newFixture(t)
	running := f.pushImage("team/app", "1", "content")
	f.Discover("team/app")
	f.Resolve()
	f.Configure("syft", "other/*")
	f.Apply("", "retired")
	f.syncImages("prod", weirtype.RunningImage{Image: running})
	f.requireDeployed(map[string]weirtype.GapReason{running: weirtype.GapCold})
}

func TestDeployedCoverage_IsNeverCompleteWithoutARecentSync(t *testing.T) {
	f := newFixture(t)
	f.requireDeployed(map[string]weirtype.GapReason{"": weirtype.GapEmpty})
	f.syncImages("prod", weirtype.RunningImage{Image: f.Name("team/app:1")})
	f.Exec(`UPDATE weir.clusters SET overdue_at = now()`)
	f.requireDeployed(map[string]weirtype.GapReason{"prod": weirtype.GapSyncOverdue, f.Name("team/app:1"): weirtype.GapNotResolved})
	f.syncImages("prod", weirtype.RunningImage{Image: f.Name("team/app:1")})
	f.Resolve()
	f.requireDeployed(map[string]weirtype.GapReason{f.Name("team/app:1"): weirtype.GapMissing})
}

func TestSync_EndsTheRescanDelayOfASupersededImage(t *testing.T) {
	f := newFixture(t, "scan: {rescan_interval: 7d}")
	running := f.pushImage("team/app", "1", "old")
	f.Discover("team/app")
	f.Resolve()
	f.Scan(weirtype.Done, "")
	f.pushImage("team/app", "1", "new")
	f.Resolve()
	coveragetest.AgeScans(t, f.Pool, 30*24*time.Hour)
	const revisit = `SELECT weir.revisit(id, '7 days', 10) FROM weir.lanes WHERE kind = 'digest'`
	f.Exec(revisit)
	f.syncImages("prod", weirtype.RunningImage{Image: running})
	f.Exec(revisit)
	require.Len(t, f.Claim("syft"), 2)
}

func TestSync_AnUndeployedTagLeavesNoGapUnlessItWasEnqueued(t *testing.T) {
	f := newFixture(t)
	running := weirtype.RunningImage{Image: f.pushImage("team/app", "1", "running")}
	images := []weirtype.RunningImage{running}
	for _, tag := range []string{"undeployed", "enqueued-before", "enqueued-after", "shared"} {
		images = append(images, weirtype.RunningImage{Image: f.Name("team/app:" + tag)}) // the registry lacks these tags
	}
	listMissingTags := func() (tags []string) {
		f.Resolve()
		for target, gap := range f.listGaps(weirtype.CoverageFilter{}) {
			if gap == weirtype.GapMissing {
				tags = append(tags, strings.TrimPrefix(target, f.Name("team/app:")))
			}
		}
		return tags
	}
	f.Enqueue(coveragetest.Source, "", f.Name("team/app:enqueued-before"))
	f.syncImages("prod", images...)
	f.Enqueue(coveragetest.Source, "", f.Name("team/app:enqueued-after"))
	f.syncImages("prod", images...)
	f.syncImages("test", images[4])
	require.Len(t, listMissingTags(), 4)

	f.syncImages("prod", running)
	var status string
	require.NoError(t, f.Pool.QueryRow(t.Context(), `SELECT status FROM weir.targets WHERE target LIKE '%:undeployed'`).Scan(&status))
	require.Equal(t, weirtype.StatusPending, status, "it does not wait for its retry delay")
	require.ElementsMatch(t, []string{"enqueued-before", "enqueued-after", "shared"}, listMissingTags())
}
