package health

import (
	"fmt"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

// checkNotifications returns one problem per destination that has an event whose delivery failed.
func checkNotifications(s Snapshot) (results []weirtype.HealthCheck) {
	for _, destination := range s.FailingDestinations {
		detail := fmt.Sprintf("events for %s are undelivered, the oldest from %s: %s", destination.Name, humanize.Relative(destination.FailingSince, s.Now), destination.Failure)
		remedy := "check its URL and secret where `weir serve` runs, then run `weir notifications test " + destination.Name + "`; the events are retried"
		results = append(results, newProblem("notifications", detail, remedy))
	}
	return results
}

// ListStalls returns the results that mean that all or part of a source makes no progress.
func ListStalls(s Snapshot) (stalls []weirtype.HealthCheck) {
	for _, result := range Evaluate(s) {
		if result.Source != "" && (result.Status == weirtype.HealthProblem || result.Check == "listings") {
			stalls = append(stalls, result)
		}
	}
	return stalls
}
