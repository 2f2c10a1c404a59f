package health

import (
	"fmt"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

// checkClusters returns one warning per cluster whose sync is overdue.
func checkClusters(s Snapshot) (results []weirtype.HealthCheck) {
	for _, cluster := range s.OverdueClusters {
		results = append(results, newWarning("workloads",
			fmt.Sprintf("the sync of cluster %s is overdue; the last was %s", cluster.Name, humanize.Relative(cluster.SyncedAt, s.Now)),
			fmt.Sprintf("check the job that syncs it or, if the cluster no longer exists, run `weir workloads remove --cluster %s`", cluster.Name)))
	}
	return results
}
