package gate_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/testutil/coveragetest"
	"github.com/weirq/weir/internal/testutil/findingtest"
	"github.com/weirq/weir/internal/testutil/resolvertest"
)

// fixture polls a gate step by step. No node runs, so the test resolves, scans and indexes.
type fixture struct {
	*coveragetest.Fixture
	t       *testing.T
	service *service.Service
	poll    weirtype.GatePoll
}

func newFixture(t *testing.T, settings ...string) *fixture {
	t.Parallel()
	f := &fixture{Fixture: coveragetest.New(t, settings...), t: t}
	f.service = service.New(f.Pool, service.Options{Direct: true})
	t.Cleanup(f.service.Close)
	return f
}

// pushImage pushes team/app:1 and returns its digest.
func (f *fixture) pushImage(content string) string {
	return f.Registry.PushImage("team/app", "1", content, "linux/amd64").Digest.String()
}

// pushIndex pushes team/app:1 with two platforms, and returns the digest of the index.
func (f *fixture) pushIndex() string {
	entry := f.Registry.PushImage("team/app", "", "b", "linux/arm64")
	return f.Registry.PushIndex("team/app", "1", f.Registry.PushImage("team/app", "", "a", "linux/amd64"), entry).Digest.String()
}

// startGate starts a gate on a path in the registry, which then waits.
func (f *fixture) startGate(path string, request weirtype.GateRequest) {
	f.t.Helper()
	request.References = []string{f.Name(path)}
	f.poll = weirtype.GatePoll{GateRequest: request}
	f.requireResult(weirtype.GateWaiting, "not_resolved")
}

// requireResult polls once, and checks the result and each image's reason.
func (f *fixture) requireResult(expected weirtype.GateOutcome, expectedReasons ...string) weirtype.GateResult {
	f.t.Helper()
	result, err := f.service.PollGate(f.t.Context(), f.poll)
	require.NoError(f.t, err)
	var reasons []string
	for _, image := range result.Images {
		reasons = append(reasons, image.Reason)
	}
	require.Equal(f.t, expectedReasons, reasons, result)
	require.Equal(f.t, expected, result.Result)
	f.poll.Resume = result.Resume
	return result
}

// resolveDueAnchors differs from Resolve in that it requeues nothing.
func (f *fixture) resolveDueAnchors() {
	f.Exec(`SELECT weir.admit_digest_anchors(100)`)
	r, dispatcher := resolvertest.NewResolver(f.Pool)
	require.NoError(f.t, r.Poll(f.t.Context()))
	for _, task := range dispatcher.TakeTasks() {
		_ = r.Resolve(f.t.Context(), task) // The gate reports a provider's failure.
	}
}

func (f *fixture) scanWithReport(scanner, report string) {
	f.t.Helper()
	findingtest.CompleteClaims(f.t, f.Client, f.Claim(scanner), func(string) string { return report })
}

func (f *fixture) countPins() (count int) {
	require.NoError(f.t, f.Pool.QueryRow(f.t.Context(), `SELECT count(*) FROM weir.pins WHERE until > now()`).Scan(&count))
	return count
}

func TestGate_WaitsForEveryPlatformAndScannerAheadOfTheBacklog(t *testing.T) {
	f := newFixture(t)
	f.Configure("syft, grype", coveragetest.Query)
	f.Registry.PushImage("team/backlog", "1", "backlog", "linux/amd64")
	f.Discover("team/backlog")
	f.Resolve()
	f.pushIndex()
	f.startGate("team/app:1", weirtype.GateRequest{})
	f.resolveDueAnchors()
	f.requireResult(weirtype.GateWaiting, "waiting", "waiting", "waiting", "waiting")

	claims, err := f.Queue.Claim(t.Context(), weirtype.ClaimRequest{Scanner: "syft", Owner: "worker", Limit: 2, Lease: time.Hour})
	require.NoError(t, err)
	f.Complete(claims, weirtype.Done, "")
	f.requireResult(weirtype.GateWaiting, "waiting", "", "waiting", "")
	f.Complete(f.Claim("grype"), weirtype.Done, "")
	f.requireResult(weirtype.GatePassed, "", "", "", "")
}

func TestGate_WaitsForTheInputsOfAChainedScanner(t *testing.T) {
	f := newFixture(t)
	f.Configure("syft, {name: grype, input: syft, rescan_interval: off}, unrelated", coveragetest.Query, "scan: {rescan_interval: 7d}")
	f.pushImage("content")
	for _, initialReasons := range [][]string{{"waiting", "waiting"}, {"", "stale"}} {
		f.startGate("team/app:1", weirtype.GateRequest{Scanners: []string{"grype"}, FailOn: "low"})
		f.resolveDueAnchors()
		f.requireResult(weirtype.GateWaiting, initialReasons...)
		f.scanWithReport("syft", findingtest.BuildSyftReport(initialReasons[1]+"@1"))
		f.requireResult(weirtype.GateWaiting, "waiting", "")
		f.scanWithReport("grype", findingtest.BuildGrypeReport())
		findingtest.IndexReports(t, f.Pool)
		f.requireResult(weirtype.GatePassed, "", "")
		coveragetest.AgeScans(t, f.Pool, 8*24*time.Hour)
	}
}

func TestGate_NeverPassesOnATagsOldDigest(t *testing.T) {
	f := newFixture(t)
	f.pushImage("old")
	f.Enqueue(coveragetest.Source, "", f.Name("team/app:1"))
	f.Resolve()
	f.Scan(weirtype.Done, "")
	digest := f.pushImage("new")

	f.Registry.StubResponse("/manifests/", http.StatusServiceUnavailable, "")
	f.startGate("team/app:1", weirtype.GateRequest{})
	f.resolveDueAnchors()
	f.requireResult(weirtype.GateWaiting, "listing_failed")
	f.Registry.ClearStubs()
	f.Resolve()
	f.requireResult(weirtype.GateWaiting, "waiting")
	f.Scan(weirtype.Done, "")
	require.Equal(t, digest, f.requireResult(weirtype.GatePassed, "").Images[0].Digest)

	f.Registry.DeleteTag("team/app", "1")
	f.startGate("team/app:1", weirtype.GateRequest{})
	f.resolveDueAnchors()
	f.requireResult(weirtype.GateFailed, "missing")
}

func TestGate_NeverPassesOnAStaleScan(t *testing.T) {
	f := newFixture(t, "scan: {rescan_interval: 7d}")
	f.pushImage("content")
	f.Discover("team/app")
	f.Resolve()
	f.Scan(weirtype.Done, "")
	for maxAge, age := range map[time.Duration]time.Duration{0: 8 * 24 * time.Hour, time.Hour: 2 * time.Hour} {
		coveragetest.AgeScans(t, f.Pool, age)
		f.startGate("team/app:1", weirtype.GateRequest{MaxAge: weirtype.ToSeconds(maxAge)})
		f.resolveDueAnchors()
		f.requireResult(weirtype.GateWaiting, "stale")
		claims := f.Claim("syft")
		f.requireResult(weirtype.GateWaiting, "stale")
		f.Complete(claims, weirtype.Done, "")
		f.requireResult(weirtype.GatePassed, "")
	}
}

func TestGate_NeverPassesOnASkippedPlatform(t *testing.T) {
	f := newFixture(t, "resolver: {image_platforms: [linux/amd64]}")
	index := f.pushIndex()
	for _, path := range []string{"team/app:1", "team/app@" + index} {
		f.startGate(path, weirtype.GateRequest{})
		f.resolveDueAnchors()
		if !strings.Contains(path, "@") {
			f.Scan(weirtype.Done, "")
		}
		f.requireResult(weirtype.GatePassed, "", "filtered")
	}

	f.Configure("syft", coveragetest.Query)
	for _, path := range []string{"team/app:1", "team/app@" + index} {
		f.startGate(path, weirtype.GateRequest{})
		f.resolveDueAnchors()
		f.requireResult(weirtype.GateWaiting, "", "waiting")
	}

	f.Configure("syft", coveragetest.Query, "resolver: {image_platforms: [linux/s390x]}")
	f.Registry.PushIndex("team/app", "1", f.Registry.PushImage("team/app", "", "c", "linux/amd64"))
	f.startGate("team/app:1", weirtype.GateRequest{})
	f.resolveDueAnchors()
	f.requireResult(weirtype.GateFailed, "filtered", "empty")
}

func TestGate_NeverPassesOnAnIndexThatWasScannedAsOneImage(t *testing.T) {
	f := newFixture(t)
	index := f.pushIndex()
	f.startGate("team/app@"+index, weirtype.GateRequest{})
	f.Scan(weirtype.Done, "")
	f.requireResult(weirtype.GateWaiting, "not_resolved")
	f.resolveDueAnchors()
	f.requireResult(weirtype.GateWaiting, "waiting", "waiting")
	require.Equal(t, 1, f.countPins())
	f.Scan(weirtype.Done, "")
	f.requireResult(weirtype.GatePassed, "", "")
	require.Zero(t, f.countPins())
}

func TestGate_NeverPassesOnAReportThatWasNotIndexed(t *testing.T) {
	f := newFixture(t)
	for report, expectedReason := range map[string]string{
		findingtest.BuildGrypeReport():         "",
		findingtest.BuildSyftReport("a@1"):     "no_findings_report",
		findingtest.BuildGrypeReport()[:20]:    "not_indexed",
		"CRITICAL CVE-2099-1 in a text report": "not_indexed",
	} {
		f.pushImage(report)
		f.startGate("team/app:1", weirtype.GateRequest{FailOn: "high"})
		f.resolveDueAnchors()
		f.scanWithReport("syft", report)
		f.requireResult(weirtype.GateWaiting, "not_indexed")
		findingtest.IndexReports(t, f.Pool)
		if expectedReason == "" {
			f.requireResult(weirtype.GatePassed, "")
		} else {
			f.requireResult(weirtype.GateFailed, expectedReason)
		}
	}

	f.pushImage("no report")
	f.startGate("team/app:1", weirtype.GateRequest{FailOn: "high"})
	f.resolveDueAnchors()
	f.Scan(weirtype.Done, "")
	f.requireResult(weirtype.GateFailed, "no_findings_report")
}

func TestGate_FailsOnFindingsAtOrAboveTheSeverity(t *testing.T) {
	f := newFixture(t)
	digest := f.pushImage("content")
	f.Discover("team/app")
	f.Resolve()
	f.scanWithReport("syft", findingtest.BuildGrypeReport("CVE-1 Medium a@1 2", "CVE-2 High b@1"))
	findingtest.IndexReports(t, f.Pool)
	references := []string{f.Name("team/app@" + digest)}

	f.poll.GateRequest = weirtype.GateRequest{References: references, FailOn: "MEDIUM"}
	findings := f.requireResult(weirtype.GateFailed, "findings").Findings
	require.Len(t, findings, 2)
	require.Equal(t, []string{"CVE-2", "b", digest, "syft"}, []string{findings[0].ID, findings[0].Package, findings[0].Digest, findings[0].Scanner})
	f.poll.GateRequest = weirtype.GateRequest{References: references, FailOn: "high"}
	require.Len(t, f.requireResult(weirtype.GateFailed, "findings").Findings, 1)
	for _, request := range []weirtype.GateRequest{{FailOn: "critical"}, {FailOn: "high", Fixable: true}, {}} {
		f.poll.GateRequest, f.poll.References = request, references
		require.Empty(t, f.requireResult(weirtype.GatePassed, "").Findings)
	}
}

func TestGate_FailsOnAGapThatWaitingCannotClose(t *testing.T) {
	f := newFixture(t)
	f.pushImage("content")
	f.startGate("team/app:1", weirtype.GateRequest{})
	f.resolveDueAnchors()
	f.Scan(weirtype.Failed, "")
	f.requireResult(weirtype.GateFailed, "failed")

	f.startGate("team/app@sha256:"+strings.Repeat("0", 64), weirtype.GateRequest{})
	f.resolveDueAnchors()
	f.requireResult(weirtype.GateFailed, "missing")

	held := f.Registry.PushImage("team/held", "1", "held", "linux/amd64").Digest.String()
	f.Discover("team/held")
	f.Resolve()
	f.Configure("syft", "other/*")
	f.Apply("", "retired")
	f.poll.References = []string{f.Name("team/held@" + held)}
	f.requireResult(weirtype.GateFailed, "cold")

	f.Pause()
	f.poll.References = []string{f.Name("team/app:1")}
	f.requireResult(weirtype.GateFailed, "paused")
}

func TestGate_EndsItsPinsAtTheTimeoutAndWhenCancelled(t *testing.T) {
	f := newFixture(t)
	path := "team/app@" + f.pushImage("content")
	f.startGate(path, weirtype.GateRequest{})
	f.poll.Timeout = weirtype.ToSeconds(time.Microsecond)
	f.requireResult(weirtype.GateTimeout, "not_resolved")
	require.Zero(t, f.countPins())

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := f.Client.Gate(ctx, weirtype.GateRequest{References: []string{f.Name(path)}}, func(weirtype.GateResult) {
		require.Equal(t, 1, f.countPins())
		cancel()
	})
	require.ErrorIs(t, err, context.Canceled)
	require.Zero(t, f.countPins())
}

func TestGate_LeavesNoRefreshOrGapForItsTag(t *testing.T) {
	f := newFixture(t, "resolver: {include_tags: [release]}")
	f.Registry.PushImage("team/app", "release", "release", "linux/amd64")
	f.pushImage("content")
	f.Discover("team/app")
	f.Resolve()
	f.startGate("team/app:1", weirtype.GateRequest{})
	f.resolveDueAnchors()
	f.requireResult(weirtype.GateWaiting, "waiting")
	f.Exec(`SELECT weir.requeue_anchors($1, ARRAY[$2::text])`, coveragetest.Source, f.Name("team/app"))
	f.resolveDueAnchors() // The listing filters the tag.
	f.requireResult(weirtype.GateWaiting, "not_resolved")
	f.resolveDueAnchors()
	f.Scan(weirtype.Done, "")
	f.requireResult(weirtype.GatePassed, "")

	f.startGate("team/typo:1", weirtype.GateRequest{})
	f.resolveDueAnchors()
	f.requireResult(weirtype.GateFailed, "missing")
	summary, err := f.Client.CoverageSummary(t.Context(), weirtype.CoverageFilter{})
	require.NoError(t, err)
	require.True(t, summary.IsComplete(), summary)

	f.Registry.PushImage("unlisted/app", "1", "unlisted", "linux/amd64")
	f.startGate("unlisted/app:1", weirtype.GateRequest{})
	f.resolveDueAnchors()
	var refreshed []string
	require.NoError(t, f.Pool.QueryRow(t.Context(),
		`SELECT array_agg(target ORDER BY id) FROM weir.target_queue WHERE kind = 'anchor' AND NOT weir.is_anchor_ended(id, source, target)`).Scan(&refreshed))
	require.Equal(t, []string{f.Name("team/app"), f.Name("unlisted/app:1")}, refreshed)
}

func TestGate_ReadsNoOtherRowsOfTheRepository(t *testing.T) {
	f := newFixture(t)
	digest := f.pushImage("content")
	f.Discover("team/app")
	f.Resolve()
	f.Scan(weirtype.Done, "")
	f.Exec(`SELECT weir.admit($1, NULL, 'digest', NULL, 0, ARRAY(SELECT $2::text || i FROM generate_series(10000, 14999) i))`, coveragetest.Source, f.Name("team/app@sha256:"))
	f.poll.References = []string{f.Name("team/app@" + digest)}
	require.Less(t, f.CountRowsRead(func() { f.requireResult(weirtype.GatePassed, "") }), int64(200))
}

func TestGate_RepeatsAFinalResultWhoseResponseWasLost(t *testing.T) {
	f := newFixture(t)
	f.startGate("team/app@"+f.pushImage("content"), weirtype.GateRequest{})
	resume := f.poll.Resume
	f.resolveDueAnchors()
	f.Scan(weirtype.Done, "")
	for range 2 {
		f.poll.Resume = resume
		f.requireResult(weirtype.GatePassed, "")
		require.Zero(t, f.countPins())
	}
}
