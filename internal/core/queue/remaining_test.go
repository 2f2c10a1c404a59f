package queue_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil/configtest"
)

func TestGetRemainingWork_CountsAnchorsAndBackfillOfLiveNode(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	isOutstanding := func(scanner string, sources ...string) bool {
		remaining, err := f.GetRemainingWork(t.Context(), scanner, sources)
		require.NoError(t, err)
		return remaining.Outstanding
	}
	f.runSweep()
	f.enqueueTargets("a.example/app:1")
	require.False(t, isOutstanding("default"), "no node is live")

	f.execSQL("INSERT INTO weir.nodes (id, version, seen_at) VALUES ('node', 'test', now() + interval '1 hour')")
	require.True(t, isOutstanding("default"))
	require.False(t, isOutstanding("default", "b"))
	anchors, err := queue.LeaseAnchors(t.Context(), f.pool, "a", "node", 1, time.Hour)
	require.NoError(t, err)
	require.True(t, isOutstanding("default"))
	f.execSQL("SELECT weir.settle(true, ARRAY[target_id], ARRAY[token], '{retry}', '{}', '{1 hour}') FROM weir.leases WHERE target_id = $1", anchors[0].ID)
	require.False(t, isOutstanding("default"), "a deferred anchor is not due")

	configtest.Publish(t, f.pool, "scanners: [default, added]\n"+twoSources)
	require.True(t, isOutstanding("added"))
	f.runSweep()
	require.False(t, isOutstanding("added"))
}

func TestSelectProbe_RespectsMaxPerHour(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "sources: {feed: {driver: external, scan: {max_per_hour: 1}}}")
	f.enqueueWithOptions(weirtype.EnqueueOptions{Source: "feed"}, "target")
	probe, err := f.SelectProbe(t.Context(), weirtype.ProbeRequest{})
	require.NoError(t, err)
	require.Equal(t, "target", probe.Claim.Target)
	probe, err = f.SelectProbe(t.Context(), weirtype.ProbeRequest{})
	require.NoError(t, err)
	require.Equal(t, weirtype.Probe{RateLimited: true}, probe)
}
