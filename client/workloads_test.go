package client_test

import (
	"iter"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
)

func collectItems[Item any](t *testing.T, sequence iter.Seq2[Item, error]) (items []Item) {
	t.Helper()
	for item, err := range sequence {
		require.NoError(t, err)
		items = append(items, item)
	}
	return items
}

func TestContract_Workloads(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx, digest := t.Context(), "sha256:"+strings.Repeat("a", 64)
		owner := client.WorkloadOwner{Namespace: "shop", Kind: "Deployment", Name: "web"}
		result, err := in.SyncWorkloads(ctx, client.WorkloadSync{Cluster: "eks:eu/prod", Images: []client.RunningImage{
			{Image: "nginx:1", ImageID: "docker-pullable://nginx@" + digest, Owners: []client.WorkloadOwner{owner}},
			{Image: "other.example/app:1", Owners: []client.WorkloadOwner{owner}},
		}})
		require.NoError(t, err)
		require.Equal(t, client.WorkloadSyncResult{Cluster: "eks:eu/prod", WorkloadCount: 1, ImageCount: 2, UnscannableCount: 1}, result)

		_, err = in.SyncWorkloads(ctx, client.WorkloadSync{Cluster: "eks:eu/prod"})
		requireInvalid(t, err, "no running image")
		workload := client.Workload{Cluster: "eks:eu/prod", WorkloadOwner: owner}
		require.Equal(t, []client.WorkloadImage{
			{ID: 1, Workload: workload, Image: "nginx:1", Target: "docker.io/library/nginx@" + digest, Digest: digest, Source: "hub"},
			{ID: 2, Workload: workload, Image: "other.example/app:1", Target: "other.example/app:1", Gap: weirtype.GapNoSource},
		}, collectItems(t, in.Workloads(ctx, client.WorkloadFilter{Namespace: "shop"})))

		lines := collectItems(t, in.Coverage(ctx, client.CoverageFilter{Cluster: "eks:eu/prod"}))
		require.Len(t, lines, 2)
		for i, expected := range []weirtype.GapReason{weirtype.GapNoSource, weirtype.GapWaiting} {
			require.Equal(t, expected, *lines[i].Gap)
			require.Equal(t, []client.Workload{workload}, lines[i].Workloads)
		}
		require.Len(t, collectItems(t, in.Clusters(ctx)), 1)

		requireInvalid(t, in.RemoveCluster(ctx, "prod"), `unknown cluster "prod"; expected one of: eks:eu/prod`)
		require.NoError(t, in.RemoveCluster(ctx, "eks:eu/prod"))
		require.Empty(t, collectItems(t, in.Workloads(ctx, client.WorkloadFilter{})))
		require.Equal(t, "0", in.queryString("SELECT count(*)::text FROM weir.pinned_images"))
	})
}
