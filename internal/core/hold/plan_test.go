package hold_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/holdmanifest"
)

func TestPlan_ComparesQueriesExactly(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("keep", 3)
	f.addAnchors("keep", 1)
	for _, query := range []string{"Keep", "keep ", "kee"} {
		f.addDigests(query, 1)
	}

	p := f.planHold()
	require.Equal(t, []weirtype.PlanGroup{
		{Query: "Keep", Kind: "digest", Status: "pending", Rows: 1},
		{Query: "kee", Kind: "digest", Status: "pending", Rows: 1},
		{Query: "keep ", Kind: "digest", Status: "pending", Rows: 1},
	}, p.Groups)
	require.EqualValues(t, 4, p.Kept)
	require.Empty(t, p.Skipped)
}

func TestPlan_ReportsUnclassifiableRows(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publishConfig(formatHubConfig("keep") + `
  manual: {driver: external, platform: github}
  moved: {driver: external, platform: before, queries: [a]}
  gone: {driver: external, platform: github, queries: [a]}
`)
	f.addDigests("", 1)
	f.addDigests(" \u00a0", 2)
	f.addDigests("weir:canary", 3)
	for source, query := range map[string]string{"hub": "incident-4711", "manual": "incident-4711"} {
		_, err := f.Enqueue(f.ctx, []string{"127.0.0.1:1/a", "127.0.0.1:1/b"}, client.EnqueueOptions{Source: source, Query: query})
		require.NoError(t, err)
	}
	for _, source := range []string{"moved", "gone"} {
		f.enqueueTargets(source, "old", "x", "y")
	}
	f.publishConfig(formatHubConfig("keep") + `
  manual: {driver: external, platform: github}
  moved: {driver: external, platform: after, queries: [a]}
`)

	for opts, skipped := range map[[2]string]map[string]int64{
		{"hub"}:             {"null": 1, "blank": 2, "operational": 3, "non_rotation": 2},
		{"manual"}:          {"non_rotation": 2},
		{"gone"}:            {"unknown_source": 2},
		{"moved"}:           {"unknown_platform": 2},
		{"moved", "before"}: {"unknown_platform": 2},
		{"moved", "after"}:  {},
	} {
		p := f.planWithOptions(client.PlanOptions{Source: opts[0], Platform: opts[1]})
		require.Zero(t, p.Entries, opts)
		require.Equal(t, skipped, p.Skipped, opts)
	}
}

func TestPlan_SelectsWaitingRowsAndNamesNoTarget(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publishConfig(formatHubConfig("keep"))
	f.addDigests("old", 6)
	claims := f.claimRows(4)
	f.publishConfig(formatHubConfig("keep") + "  other: {driver: external, platform: docker, queries: [a]}")
	f.completeClaim(claims[0], client.Done)
	f.completeClaim(claims[1], client.Failed)
	f.completeClaim(claims[2], client.Retry)
	f.addAnchors("old", 2)
	f.enqueueTargets("other", "old", "x")
	before := f.getChecksum()

	p := f.planWithOptions(client.PlanOptions{Source: "hub", Platform: "docker"})
	require.Equal(t, []weirtype.PlanGroup{
		{Query: "old", Kind: "anchor", Status: "pending", Rows: 2},
		{Query: "old", Kind: "digest", Status: "deferred", Rows: 1},
		{Query: "old", Kind: "digest", Status: "pending", Rows: 2},
	}, p.Groups)
	require.Equal(t, map[string]int64{"queue_lease": 1}, p.Skipped)
	require.NotContains(t, p.text, "secret")
	require.NotContains(t, p.text, "sha256")
	require.Equal(t, before, f.getChecksum())

	shown, err := f.Show(strings.NewReader(p.text))
	require.NoError(t, err)
	require.Equal(t, p.PlanSummary, shown)
}

func TestPlan_RetiresOnlyQueriesThatAConfigListed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publishQueries("last")
	for _, query := range []string{"last", "never"} {
		_, err := f.Enqueue(f.ctx, []string{"127.0.0.1:1/" + query}, client.EnqueueOptions{Source: "hub", Query: query})
		require.NoError(t, err)
	}
	require.Zero(t, f.planHold().Entries)

	f.publishQueries()
	p := f.planHold()
	require.Equal(t, []weirtype.PlanGroup{{Query: "last", Kind: "anchor", Status: "pending", Rows: 1}}, p.Groups)
	require.Equal(t, map[string]int64{"non_rotation": 1}, p.Skipped)

	f.pauseSource()
	relabelled := f.rewriteManifest(p, func(e *holdmanifest.Entry) { e.ID, e.Query = e.ID+1, "never" })
	require.Equal(t, client.BadManifest, f.requireRefused(relabelled).Cause)
	f.applyPlan(p)
}

func TestPlan_RejectsUnknownSourceAndPlatform(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := f.Plan(f.ctx, io.Discard, client.PlanOptions{Source: "Hub"})
	require.ErrorIs(t, err, client.ErrUnknownSource)
	_, err = f.Plan(f.ctx, io.Discard, client.PlanOptions{Source: "hub", Platform: "Docker"})
	require.ErrorContains(t, err, "it has docker")
}

func TestPlan_StaysValidAfterUnrelatedAdmissions(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	old := f.addDigests("old", 2)
	p := f.planHold()

	f.addDigests("keep", 1)
	f.addDigests("", 1)
	f.enqueueTargets("hub", "keep", old...)
	f.publishConfig(formatHubConfig("keep") + "    scan: {max_attempts: 3}\n  other: {driver: external, platform: github}")
	require.Equal(t, p.Hash, f.planHold().Hash)

	f.addDigests("old", 1)
	f.pauseSource()
	f.applyPlan(p)
	require.EqualValues(t, 2, f.countCold())
}

func TestPlan_HandlesManyPagesAndLargeIDs(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDigests("old", 2600)
	f.addDigests("keep", 18_000)
	f.execSQL(`ALTER TABLE weir.target_queue ALTER id RESTART 9007199254740993`)
	f.addDigests("old", 2600)

	held := f.applyHold()
	require.EqualValues(t, 5200, held.Entries)
	require.EqualValues(t, 18_000, held.Kept)
	f.applyPlan(f.planReactivation(held, ""))
	require.Zero(t, f.countCold())
}
