package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// runningSources is a cached list of the running sources, by the kind of their targets.
type runningSources struct {
	image, external []string
	readAt          time.Time
}

// CheckSourceKinds rejects a request for all sources while both image sources and
// external sources are running, because no scanner can read both kinds of target.
// A claim from a source that the cached list lacks refreshes the list.
func (q *Queue) CheckSourceKinds(ctx context.Context, requestedSources []string, claims []weirtype.Claim) error {
	if len(requestedSources) > 0 {
		return nil
	}
	cached := q.runningSources.Load()
	if cached != nil && time.Since(cached.readAt) < cursorResetInterval && !slices.ContainsFunc(claims, func(claim weirtype.Claim) bool {
		return !slices.Contains(cached.image, claim.Source) && !slices.Contains(cached.external, claim.Source)
	}) {
		return nil
	}
	row, err := queries.New(q.pool).ListRunningSourcesByKind(ctx)
	if err != nil {
		return fmt.Errorf("list the running sources: %w", err)
	}
	if len(row.Image) > 0 && len(row.External) > 0 {
		q.runningSources.Store(nil)
		return &weirtype.InvalidError{Err: weirtype.ErrSourcesRequired, Reason: fmt.Sprintf(
			"image sources and external sources are both running, so a worker must name its sources: --source %s for images, or --source %s for external targets",
			strings.Join(row.Image, ","), strings.Join(row.External, ","))}
	}
	q.runningSources.Store(&runningSources{image: row.Image, external: row.External, readAt: time.Now()})
	return nil
}
