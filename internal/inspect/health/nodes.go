package health

import (
	"fmt"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

// checkNodes only warns, because enqueueing and scanning work without a node.
func checkNodes(s Snapshot) []weirtype.HealthCheck {
	if len(s.Nodes) == 0 {
		return []weirtype.HealthCheck{newWarning("service", "no node is running, so nothing is being found or resolved", "start `weir serve`")}
	}
	return []weirtype.HealthCheck{newOK("service", humanize.Count(len(s.Nodes), "node is", "nodes are")+" running")}
}

func checkJobQueues(s Snapshot) (results []weirtype.HealthCheck) {
	for _, name := range s.PausedQueues {
		results = append(results, newProblem("service", fmt.Sprintf("the job queue %q is paused, so its jobs do not run", name), "resume it under Queues in River UI"))
	}
	return results
}
