package web

import (
	"net/http"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// showWorkloads does not refresh, since it computes the coverage of the running images.
func (d *dashboard) showWorkloads(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	data := struct {
		weirtype.WorkloadFilter
		Clusters     []weirtype.Cluster
		ClusterNames []string
		Coverage     weirtype.CoverageSummary
		Images       paged[weirtype.WorkloadImage]
	}{Cluster: r.FormValue("cluster"), Namespace: strings.TrimSpace(r.FormValue("namespace"))}
	for cluster, err := range d.service.ListClusters(ctx) {
		if err != nil {
			return err
		}
		data.Clusters, data.ClusterNames = append(data.Clusters, cluster), append(data.ClusterNames, cluster.Name)
	}
	now, err := d.service.GetTime(ctx)
	if err != nil {
		return err
	}
	data.Images, err = readPage(r, func(request weirtype.PageRequest) (weirtype.Page[weirtype.WorkloadImage], error) {
		return d.service.GetWorkloadPage(ctx, data.WorkloadFilter, request)
	})
	if err == nil && len(data.Clusters) > 0 {
		data.Coverage, err = d.service.GetCoverageSummary(ctx, weirtype.CoverageFilter{Deployed: true, Cluster: data.Cluster})
	}
	if err != nil {
		return err
	}
	return d.render(w, r, page{template: "workloads", Title: "Workloads", Section: "/workloads", Now: now, IsStatic: true, Data: data})
}
