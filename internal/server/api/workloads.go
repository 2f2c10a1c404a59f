package api

import (
	"context"
	"iter"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirq/weir/client/weirtype"
)

type clusterParameter struct {
	Cluster string `query:"cluster" required:"true"`
}

func (a *routes) addWorkloads() {
	a.registerJSON(route{"workloads-sync", http.MethodPost, "/workloads/sync", weirtype.RoleCI, "Replace the set of a cluster's running images"},
		func(ctx context.Context, in *body[weirtype.WorkloadSync]) (weirtype.WorkloadSyncResult, error) {
			return a.Service.SyncWorkloads(ctx, in.Body)
		}, func(op *huma.Operation) { op.MaxBodyBytes = weirtype.MaxWorkloadSyncBytes })
	a.registerList(route{"workloads", http.MethodGet, "/workloads", weirtype.RoleViewer, "List each image of each workload"},
		func(ctx context.Context, in *weirtype.WorkloadFilter) iter.Seq2[weirtype.WorkloadImage, error] {
			return a.Service.ListWorkloads(ctx, *in)
		})
	a.registerNoContent(route{"workloads-remove", http.MethodDelete, "/workloads", weirtype.RoleOperator, "Delete a cluster's set and end its pins"},
		func(ctx context.Context, in *clusterParameter) error {
			return a.Service.RemoveCluster(ctx, in.Cluster)
		})
	a.registerList(route{"clusters", http.MethodGet, "/workloads/clusters", weirtype.RoleViewer, "List the clusters and their last syncs"},
		func(ctx context.Context, _ *struct{}) iter.Seq2[weirtype.Cluster, error] {
			return a.Service.ListClusters(ctx)
		})
}
