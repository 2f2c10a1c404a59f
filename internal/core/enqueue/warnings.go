package enqueue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/queries"
)

// targetCollector applies exclude_repositories to routed targets, and collects the warnings for them.
type targetCollector struct {
	router *router
	// hasAnchor has an entry for each source that received a target.
	hasAnchor map[string]bool
	// firstExcluded is an example of the excludedCount targets that were skipped.
	firstExcluded queries.StagedTarget
	excludedCount int64
}

func newTargetCollector(router *router) *targetCollector {
	return &targetCollector{router: router, hasAnchor: map[string]bool{}}
}

// acceptTarget returns false if the target is excluded.
func (c *targetCollector) acceptTarget(target queries.StagedTarget) bool {
	if c.router.isExcluded(target.Source, target.Target) {
		c.firstExcluded = cmp.Or(c.firstExcluded, target)
		c.excludedCount++
		return false
	}
	c.hasAnchor[target.Source] = c.hasAnchor[target.Source] || target.Kind == queue.KindAnchor
	return true
}

// summarize returns the excluded count, and one warning line per reason why targets will not be processed yet.
func (c *targetCollector) summarize(query string) weirtype.Enqueued {
	var lines []string
	if c.excludedCount > 0 {
		lines = append(lines, fmt.Sprintf("%s excluded: exclude_repositories of the source %s matches %s",
			humanize.Count(c.excludedCount, "target is", "targets are"), c.firstExcluded.Source, c.firstExcluded.Target))
	}
	for _, source := range c.router.sources {
		hasAnchor, hasTarget := c.hasAnchor[source.Name]
		if hasTarget && !source.Enabled {
			lines = append(lines, fmt.Sprintf("the source %s is disabled, so its targets wait until it is enabled", source.Name))
		}
		if hasTarget && source.Paused {
			lines = append(lines, fmt.Sprintf("the source %[1]s is paused, so its targets wait until you run `weir source resume %[1]s`", source.Name))
		}
		if hasAnchor && query != "" && !slices.Contains(source.Queries, query) {
			lines = append(lines, fmt.Sprintf("the source %s does not list the query %q, so new repositories and tags "+
				"attributed to it will not be resolved until it does", source.Name, query))
		}
	}
	return weirtype.Enqueued{Excluded: c.excludedCount, Warning: strings.Join(lines, "\n")}
}
