package coverage

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

const maxExamples = 5

// lineCount is the lines of one page that have the same source, scanner and gap.
type lineCount = queries.CountCoverageLinesRow

// Summarize aggregates the lines that [ListLines] would yield, without transferring them.
func Summarize(ctx context.Context, pool *pgxpool.Pool, filter weirtype.CoverageFilter, access weirtype.Scope) (weirtype.CoverageSummary, error) {
	return summarizePages(ctx, pool, filter, access, maxConcurrentPages)
}

// SummarizeSequentially is an unfiltered [Summarize] that runs one statement at a time, for background work.
func SummarizeSequentially(ctx context.Context, pool *pgxpool.Pool) (weirtype.CoverageSummary, error) {
	return summarizePages(ctx, pool, weirtype.CoverageFilter{}, weirtype.Scope{}, 1)
}

func summarizePages(ctx context.Context, pool *pgxpool.Pool, filter weirtype.CoverageFilter, access weirtype.Scope, concurrency int) (weirtype.CoverageSummary, error) {
	r, err := startReport(ctx, pool, filter, access)
	if err != nil {
		return weirtype.CoverageSummary{}, err
	}
	s := &summarizer{
		summary: weirtype.CoverageSummary{ComputedAt: r.startedAt, AsOf: filter.AsOf.UTC(), Groups: []weirtype.CoverageGroup{}, Reasons: []weirtype.GapSummary{}},
		reasons: map[gapKey]*weirtype.GapSummary{},
	}
	for _, line := range r.leadingLines {
		s.addCount(lineCount{Source: line.Source, Scanner: line.Scanner, Gap: string(*line.Gap), Allowed: line.Allowed, HasException: line.ExceptionReason != "", LineCount: 1})
	}
	s.addExamples(r.leadingLines)

	type pageCounts struct {
		page   page
		counts []lineCount
	}
	read := func(p page) (pageCounts, error) {
		counts, err := r.countPage(ctx, p)
		return pageCounts{p, counts}, err
	}
	for result, err := range readPages(r.listPages(ctx, r.scope, countPageSize), concurrency, read) {
		if err != nil {
			return weirtype.CoverageSummary{}, err
		}
		for _, count := range result.counts {
			s.addCount(count)
		}
		if result.page.Gaps = s.listReasonsWithoutExamples(result.counts); len(result.page.Gaps) > 0 {
			lines, err := r.readLines(ctx, result.page)
			if err != nil {
				return weirtype.CoverageSummary{}, err
			}
			s.addExamples(lines)
		}
	}

	for _, reason := range weirtype.ListGapReasons() {
		for _, hasException := range []bool{false, true} {
			gaps := s.reasons[gapKey{reason, hasException}]
			if gaps == nil {
				continue
			}
			// A report with AsOf has no remedies.
			if len(gaps.Examples) > 0 && !gaps.Allowed && filter.AsOf.IsZero() {
				gaps.Meaning, gaps.Remedy = r.getAdvice(reason, gaps.Examples[0])
			} else {
				gaps.Meaning, _ = r.getAdvice(reason, weirtype.CoverageLine{})
			}
			s.summary.Reasons = append(s.summary.Reasons, *gaps)
		}
	}
	s.summary.ExcludedRepositories, err = r.countExcluded(ctx, queries.New(pool), r.scope)
	return s.summary, err
}

func (r *report) countPage(ctx context.Context, p page) (counts []lineCount, err error) {
	if r.filter.IsDeployed() {
		return r.countDeployedPage(ctx, p)
	}
	err = r.queryPage(ctx, func(db *queries.Queries) error {
		counts, err = db.CountCoverageLines(ctx, queries.CountCoverageLinesParams(p))
		return err
	})
	return counts, err
}

// gapKey identifies a [weirtype.GapSummary].
type gapKey struct {
	reason       weirtype.GapReason
	hasException bool
}

type summarizer struct {
	summary weirtype.CoverageSummary
	reasons map[gapKey]*weirtype.GapSummary
}

func (s *summarizer) addCount(count lineCount) {
	var counts weirtype.CoverageCounts
	reason := weirtype.GapReason(count.Gap)
	switch {
	case reason == "":
		counts = weirtype.CoverageCounts{
			Covered: count.LineCount, NoReport: count.LineCount - count.SavedCount, EmptyReport: count.EmptyCount, PlatformUnverified: count.UnverifiedCount,
		}
	case count.Allowed || count.HasException:
		counts.Allowed = count.LineCount
	default:
		counts.Gaps = count.LineCount
	}
	s.summary.Add(counts)
	if reason != "" {
		key := gapKey{reason, count.HasException}
		if s.reasons[key] == nil {
			s.reasons[key] = &weirtype.GapSummary{Reason: reason, Allowed: counts.Allowed > 0, HasException: count.HasException, Examples: []weirtype.CoverageLine{}}
		}
		s.reasons[key].Count += count.LineCount
	}
	if reason == weirtype.GapEmpty {
		return
	}

	group := s.getGroup(count.Source, count.Scanner)
	group.Add(counts)
	if reason != "" {
		group.GapsByReason[reason] += count.LineCount
		if counts.Allowed > 0 {
			group.AllowedByReason[reason] += counts.Allowed
		}
	} else {
		group.OldestScan, group.OldestListing = getEarlierTime(group.OldestScan, count.OldestScan), getEarlierTime(group.OldestListing, count.OldestListing)
	}
}

func (s *summarizer) getGroup(source, scanner string) *weirtype.CoverageGroup {
	group := weirtype.CoverageGroup{Source: source, Scanner: scanner, GapsByReason: map[weirtype.GapReason]int64{}, AllowedByReason: map[weirtype.GapReason]int64{}}
	i, found := slices.BinarySearchFunc(s.summary.Groups, group, func(a, b weirtype.CoverageGroup) int {
		return cmp.Or(strings.Compare(a.Source, b.Source), strings.Compare(a.Scanner, b.Scanner))
	})
	if !found {
		s.summary.Groups = slices.Insert(s.summary.Groups, i, group)
	}
	return &s.summary.Groups[i]
}

func getEarlierTime(a *time.Time, b time.Time) *time.Time {
	if a == nil || !b.IsZero() && b.Before(*a) {
		return getOptionalTime(b)
	}
	return a
}

// listReasonsWithoutExamples returns the reasons in counts that have fewer than maxExamples examples.
func (s *summarizer) listReasonsWithoutExamples(counts []lineCount) (reasons []string) {
	for _, count := range counts {
		if count.Gap != "" && needsExample(s.reasons[gapKey{weirtype.GapReason(count.Gap), count.HasException}]) {
			reasons = append(reasons, count.Gap)
		}
	}
	return reasons
}

func needsExample(gaps *weirtype.GapSummary) bool {
	return gaps != nil && (!gaps.Allowed || gaps.HasException) && len(gaps.Examples) < maxExamples
}

func (s *summarizer) addExamples(lines []weirtype.CoverageLine) {
	for _, line := range sortLines(lines, "") {
		if gaps := s.reasons[gapKey{*line.Gap, line.ExceptionReason != ""}]; needsExample(gaps) {
			gaps.Examples = append(gaps.Examples, *line)
		}
	}
}
