package enqueue_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
)

func TestEnqueue_RaisesPriorityOfWaitingRows(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.addTargets(formatTargets(0)...)
	f.completeClaims(f.claimRows("", 1))
	f.addTargets(formatTargets(1)...)
	require.Len(t, f.claimRows("", 1), 1)
	f.addTargets(formatTargets(2, 3, 4)...)

	require.Equal(t, weirtype.Enqueued{Existing: 3, Raised: 1}, f.enqueueTargets(weirtype.EnqueueOptions{Priority: 100}, formatTargets(0, 1, 4)...))
	require.Equal(t, weirtype.Enqueued{Existing: 1}, f.enqueueTargets(weirtype.EnqueueOptions{Priority: -5}, formatTargets(4)...))
	require.Equal(t, []string{"0", "0", "0", "0", "100"}, f.queryColumn("SELECT priority FROM weir.targets ORDER BY target"))
	require.Equal(t, formatTargets(4), listTargets(f.claimRows("", 1)))
}

func TestEnqueue_RaisesDigestsOfTagOrRepository(t *testing.T) {
	t.Parallel()
	for _, anchor := range []string{repository + ":v1", repository} {
		f := newFixture(t, twoSources)
		f.addTargets(anchor, formatDigest(repository, 1))
		f.recordTag("v1")

		require.Equal(t, weirtype.Enqueued{New: 1}, f.enqueueTargets(weirtype.EnqueueOptions{Priority: 9}, repository+":other"))
		require.Equal(t, weirtype.Enqueued{Existing: 1, Raised: 3}, f.enqueueTargets(weirtype.EnqueueOptions{Priority: 9}, anchor))
		require.ElementsMatch(t, formatTargets(amd64Number, arm64Number), listTargets(f.claimRows("", 2)))
	}
}

func TestAdmit_RaisesOnlyToPositivePriority(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(weirtype.EnqueueOptions{Priority: -5}, formatTargets(1)...)
	for _, c := range []struct {
		priority int
		expected string
	}{{0, "-5"}, {3, "3"}} {
		_, err := queue.Admit(t.Context(), f.pool, queue.Admission{Source: "a", Kind: queue.KindDigest, Priority: c.priority, Targets: formatTargets(1)})
		require.NoError(t, err)
		require.Equal(t, []string{c.expected}, f.queryColumn("SELECT priority FROM weir.targets"))
	}
}

func TestRescan_KeepsPriorityThatUserChose(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	for index, priority := range []int{25, weirtype.WorkloadPriority, weirtype.GatePriority} {
		f.enqueueTargets(weirtype.EnqueueOptions{Priority: priority}, formatTargets(index)...)
	}
	f.execSQL("SELECT FROM weir.pin_digests('a', 'cluster:prod', 'infinity', NULL, $1, $2)", weirtype.WorkloadPriority, formatTargets(3))
	f.completeClaims(f.claimRows("", 4))

	f.execSQL("SELECT weir.requeue(array_agg(id), now()) FROM weir.targets")

	require.Equal(t, []string{"25", "98", "99", "0"}, f.queryColumn("SELECT priority FROM weir.targets ORDER BY target"))
}
