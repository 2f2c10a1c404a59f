package explain_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
)

func TestPinnedIndex_IsExplainedAndRescannedThroughItsImages(t *testing.T) {
	f := newFixture(t)
	amd, arm := f.Registry.PushImage(app, "", "two", "linux/amd64"), f.Registry.PushImage(app, "", "two", "linux/arm64")
	index := f.Name(app + "@" + f.Registry.PushIndex(app, "2", amd, arm).Digest.String())
	f.Enqueue("", "", index)
	f.Resolve()
	f.Scan(weirtype.Done, "")

	var indexRow weirtype.ExplainedRow
	for _, row := range f.explain(index).Rows {
		if row.Target.Target == index && row.Kind == weirtype.KindDigest {
			indexRow = row
		}
	}
	require.Contains(t, indexRow.Next, "it is an index")
	require.False(t, indexRow.Superseded)

	result, err := queue.Rescan(t.Context(), f.Pool, weirtype.RescanRequest{Targets: []string{index}})
	require.NoError(t, err)
	require.EqualValues(t, 2, result.Requeued)
	require.Empty(t, result.Skipped)
}
