package health

import (
	"cmp"
	"fmt"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/core/queue"
)

// checkScanners returns one problem per stalled backlog, or else one OK result per scanner.
func checkScanners(s Snapshot) (results []weirtype.HealthCheck) {
	for _, scanner := range s.Scanners {
		previousCount := len(results)
		for _, backlog := range s.Workers.Stalled {
			if backlog.Scanner == scanner {
				result := describeStalledBacklog(s, backlog)
				result.Source, result.Scanner = backlog.Source, scanner
				results = append(results, result)
			}
		}
		if len(results) == previousCount {
			result := newOK("scanner", scanner+" has a worker, or nothing due")
			result.Scanner = scanner
			results = append(results, result)
		}
	}
	return results
}

func describeStalledBacklog(s Snapshot, backlog queue.Backlog) weirtype.HealthCheck {
	subject := fmt.Sprintf("scanner %s has had digests due for %s", backlog.Scanner, backlog.Age.Round(time.Second))
	startRemedy := fmt.Sprintf("start one with `weir work --scanner %s --source %s -- COMMAND {}`", backlog.Scanner, backlog.Source)
	worker := s.Workers.FindWorker(backlog)
	if worker == nil {
		return newProblem("scanner", subject+" and no worker", startRemedy)
	}
	return newProblem("scanner",
		fmt.Sprintf("%s; worker %q last reported %s but is not scanning", subject, cmp.Or(worker.Owner, "unnamed"), humanize.Relative(worker.AskedAt, s.Now)),
		"if it has exited, "+startRemedy+"; otherwise read its log: it stops claiming while all its scans fail")
}
