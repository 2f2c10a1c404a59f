package web_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/workload"
)

func TestWorkloadsPage_ListsImagesAndGaps(t *testing.T) {
	f := newFixture(t, twoSources)
	require.Contains(t, f.get("/workloads").getText(), "No cluster has been synced")

	images := []weirtype.RunningImage{{Image: markup, Owners: []weirtype.WorkloadOwner{{Namespace: "other", Kind: markup, Name: markup}}}, {Image: "other.example/app:1"}}
	for i := range 60 {
		images = append(images, weirtype.RunningImage{Image: fmt.Sprintf("team/app%02d:1", i), Owners: []weirtype.WorkloadOwner{{Namespace: "shop", Kind: "Deployment", Name: "web"}}})
	}
	_, err := workload.Sync(t.Context(), f.pool, weirtype.WorkloadSync{Cluster: "prod", Images: images})
	require.NoError(t, err)
	f.exec(`UPDATE weir.clusters SET overdue_at = now()`)

	page := f.get("/workloads")
	require.NotContains(t, page, "<img id=injected")
	for _, expected := range []string{markup, "Coverage of all clusters: 0 of 63 lines", "no source", "sync overdue"} {
		require.Contains(t, page.getText(), expected)
	}
	first := f.get("/workloads?cluster=prod&namespace=shop")
	second := f.get(first.getLink("next"))
	require.Len(t, first.listTargetLinks(), 50)
	require.Len(t, second.listTargetLinks(), 10)
	require.Equal(t, first.listTargetLinks(), f.get(second.getLink("prev")).listTargetLinks())
}
