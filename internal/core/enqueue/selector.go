package enqueue

import (
	"context"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/queries"
)

// RouteTargets returns the distinct sources, kinds and canonical targets that Enqueue
// would add, sorted. An empty source selects each target's by its registry. An excluded
// target is an error.
func (e *Enqueuer) RouteTargets(ctx context.Context, source string, targets []string) ([]queries.StagedTarget, error) {
	routed, summary, err := e.routeTargets(ctx, e.pool, targets, weirtype.EnqueueOptions{Source: source})
	if summary.Excluded > 0 {
		cause, _, _ := strings.Cut(summary.Warning, "\n")
		return nil, weirtype.Invalidf("%s", cause)
	}
	return routed, err
}

// SourceSelector chooses sources for a caller that cannot ask the user to name one.
type SourceSelector struct{ router *router }

// LoadSourceSelector reads the configured sources.
func LoadSourceSelector(ctx context.Context, db queries.DBTX) (SourceSelector, error) {
	router, err := loadRouter(ctx, db)
	return SourceSelector{router}, err
}

// SelectSource returns the name of a source that serves target, or "" if none does.
func (s SourceSelector) SelectSource(target ref.Ref) string {
	if best, _ := s.router.rankSources(target); best != nil && !s.router.isExcluded(best.Name, target.String()) {
		return best.Name
	}
	return ""
}

// ListEnabledSources returns the names of the enabled sources.
func (s SourceSelector) ListEnabledSources() (names []string) {
	for _, source := range s.router.sources {
		if source.Enabled {
			names = append(names, source.Name)
		}
	}
	return names
}
