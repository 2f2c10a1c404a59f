package coverage

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"sync"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/core/retention"
	"github.com/weirq/weir/queries"
)

// Page sizes, in queue rows. A page is extended to the end of its last repository.
const (
	probePageSize = 500
	linePageSize  = 5000
	countPageSize = 20_000

	maxPageRanges = 1000
	// The server admits a quarter of its pool as readers, so more would leave claims no connection.
	maxConcurrentPages = 2
)

// page is the arguments of one call of weir.coverage_lines.
type page = queries.ListCoverageLinesParams

// listPages divides s into pages of about rowCount rows.
func (r *report) listPages(ctx context.Context, s scope, rowCount int32) iter.Seq2[page, error] {
	return func(yield func(page, error) bool) {
		p := page{
			Sources: r.sources, Query: r.filter.Query, Scanners: r.scanners, Subject: strings.Join(s.subjects, "|"),
			MaxAge: r.filter.MaxAge, IncludeSuperseded: r.filter.IncludeSuperseded,
			Allow: getReasonNames(r.filter.Allow), Gaps: getReasonNames(r.filter.Gaps),
			Exceptions: r.getExceptionExpression(), RequireReport: r.filter.RequireReport, AsOf: r.getAsOf(),
		}
		for remaining := s.ranges; len(remaining) > 0; {
			candidates := remaining[:min(len(remaining), maxPageRanges)]
			var end string
			err := postgres.RunReadOnlyTx(ctx, r.pool, func(db *queries.Queries) (err error) {
				lows, highs := getBounds(candidates)
				end, err = db.GetCoveragePageEnd(ctx, rowCount, lows, highs)
				return err
			})
			if err != nil {
				yield(page{}, fmt.Errorf("find the end of a coverage page: %w", err))
				return
			}
			if end == "" {
				end = candidates[len(candidates)-1].high
			}
			var ranges []keyRange
			ranges, remaining = splitRanges(remaining, end)
			if p.Lows, p.Highs = getBounds(ranges); !yield(p, nil) {
				return
			}
		}
	}
}

// getReasonNames never returns nil, which would be a NULL array.
func getReasonNames(reasons []weirtype.GapReason) []string {
	names := make([]string, len(reasons))
	for i, reason := range reasons {
		names[i] = string(reason)
	}
	return names
}

// readPages yields the result of read for each page, in order, with up to
// concurrency reads in progress.
func readPages[T any](pages iter.Seq2[page, error], concurrency int, read func(page) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var (
			wg      sync.WaitGroup
			pending []func() (T, error)
		)
		defer wg.Wait()
		for p, err := range pages {
			result := sync.OnceValues(func() (value T, _ error) {
				if err != nil {
					return value, err
				}
				return read(p)
			})
			wg.Go(func() { _, _ = result() })
			if pending = append(pending, result); len(pending) == concurrency {
				if !yield(pending[0]()) {
					return
				}
				pending = pending[1:]
			}
		}
		for _, result := range pending {
			if !yield(result()) {
				return
			}
		}
	}
}

// queryPage runs fn in one snapshot, with the planner settings of weir.coverage_lines.
func (r *report) queryPage(ctx context.Context, fn func(*queries.Queries) error) error {
	err := postgres.RunReadOnlyTx(ctx, r.pool, func(db *queries.Queries) error {
		if !r.filter.AsOf.IsZero() { // pruning may have started since the previous page
			if err := retention.CheckHistory(ctx, db, r.filter.AsOf); err != nil {
				return err
			}
		}
		if err := db.PreferHashJoins(ctx); err != nil {
			return err
		}
		return fn(db)
	})
	if err != nil {
		return fmt.Errorf("read a coverage page: %w", err)
	}
	return nil
}
