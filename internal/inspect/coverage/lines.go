package coverage

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/queries"
)

const (
	// largeResultBatchSize bounds how many results above 2 KiB are in memory.
	largeResultBatchSize = 100
	maxCursorBytes       = 8 * ref.MaxTargetBytes
)

// ListLines yields the report's lines in the order of their cursors. An invalid
// filter yields a *[weirtype.InvalidError] before any line. The filter's source
// and scanner, if it has them, must be in access.
func ListLines(ctx context.Context, pool *pgxpool.Pool, filter weirtype.CoverageFilter, access weirtype.Scope) iter.Seq2[weirtype.CoverageLine, error] {
	return func(yield func(weirtype.CoverageLine, error) bool) {
		if r, err := startReport(ctx, pool, filter, access); err != nil {
			yield(weirtype.CoverageLine{}, err)
		} else {
			r.listLines(ctx)(yield)
		}
	}
}

func (r *report) listLines(ctx context.Context) iter.Seq2[weirtype.CoverageLine, error] {
	return func(yield func(weirtype.CoverageLine, error) bool) {
		if err := r.yieldLines(ctx, yield); err != nil {
			yield(weirtype.CoverageLine{}, err)
		}
	}
}

func (r *report) yieldLines(ctx context.Context, yield func(weirtype.CoverageLine, error) bool) error {
	filter := r.filter
	if err := weirtype.CheckText("cursor", strings.ReplaceAll(filter.After, "\t", " "), maxCursorBytes); err != nil {
		return err
	}
	for _, line := range sortLines(r.leadingLines, filter.After) {
		if !yield(*line, nil) {
			return nil
		}
	}
	// Resume at the start of the cursor's repository, since a page holds whole repositories.
	start, _, _ := strings.Cut(filter.After, "\t")
	if at := strings.IndexByte(start, '@'); at >= 0 {
		start = start[:at+1]
	}
	_, r.scope.ranges = splitRanges(r.scope.ranges, start)

	read := func(p page) ([]*weirtype.CoverageLine, error) {
		lines, err := r.readLines(ctx, p)
		return sortLines(lines, filter.After), err
	}
	for lines, err := range readPages(r.listPages(ctx, r.scope, linePageSize), maxConcurrentPages, read) {
		if err != nil {
			return err
		}
		for _, line := range lines {
			if !yield(*line, nil) {
				return nil
			}
		}
	}
	return nil
}

// sortLines returns the lines whose cursors follow after, in order.
func sortLines(lines []weirtype.CoverageLine, after string) []*weirtype.CoverageLine {
	cursors, indexes := make([]string, len(lines)), make([]int, 0, len(lines))
	for i := range lines {
		if cursors[i] = lines[i].Cursor(); cursors[i] > after {
			indexes = append(indexes, i)
		}
	}
	slices.SortFunc(indexes, func(a, b int) int { return strings.Compare(cursors[a], cursors[b]) })
	sorted := make([]*weirtype.CoverageLine, len(indexes))
	for i, index := range indexes {
		sorted[i] = &lines[index]
	}
	return sorted
}

func (r *report) readLines(ctx context.Context, p page) (lines []weirtype.CoverageLine, err error) {
	err = r.queryPage(ctx, func(db *queries.Queries) error {
		rows, err := db.ListCoverageLines(ctx, p)
		if err != nil {
			return err
		}
		lines = make([]weirtype.CoverageLine, len(rows))
		largeResultLines := map[int64][]*weirtype.CoverageLine{}
		for i := range rows {
			if weirtype.GapReason(rows[i].Gap) == weirtype.GapUnverified {
				listing, err := db.GetDigestListing(ctx, rows[i].Target, rows[i].Source)
				if err != nil {
					return err
				}
				rows[i].Category, rows[i].HttpStatus = listing.Category, listing.HttpStatus
			}
			if lines[i] = r.newLine(&rows[i]); rows[i].HasLargeResult {
				largeResultLines[rows[i].ID] = append(largeResultLines[rows[i].ID], &lines[i])
			}
		}
		if err := r.readLargeResults(ctx, db, largeResultLines); err != nil || !r.filter.IsDeployed() {
			return err
		}
		lines, err = r.keepDeployedLines(ctx, db, lines)
		return err
	})
	return lines, err
}

func (r *report) readLargeResults(ctx context.Context, db *queries.Queries, linesByID map[int64][]*weirtype.CoverageLine) error {
	for ids := range slices.Chunk(slices.Collect(maps.Keys(linesByID)), largeResultBatchSize) {
		results, err := db.ListLatestResults(ctx, ids, r.getAsOf())
		if err != nil {
			return err
		}
		for _, result := range results {
			output, checksum := weirtype.ParseOutput([]byte(result.Result))
			for _, line := range linesByID[result.ID] {
				line.Output, line.OutputSHA256 = output, checksum
			}
		}
	}
	return nil
}

func (r *report) newLine(row *queries.ListCoverageLinesRow) weirtype.CoverageLine {
	line := weirtype.CoverageLine{
		Kind: row.Kind, Source: row.Source, Query: row.Query, Repository: row.Repository, Tag: row.Tag, ImagePlatform: row.ImagePlatform,
		Digest: row.Digest, IndexDigest: row.IndexDigest, Scanner: row.Scanner, Target: row.Target, ID: row.ID, Status: row.Status,
		ScannedAt: getOptionalTime(row.ScannedAt), ListedAt: getOptionalTime(row.ListedAt), SameAs: row.SameAs, ReportSHA256: row.ReportSha256,
		Superseded: row.Origin == "superseded", Pinned: row.Origin == "pin" || row.Origin == "unverified_pin",
		PlatformUnverified: row.Origin == "unverified_pin",
	}
	if row.Result != "" {
		line.Output, line.OutputSHA256 = weirtype.ParseOutput([]byte(row.Result))
	}
	if row.Gap != "" {
		line.Gap, line.Detail = new(weirtype.GapReason(row.Gap)), r.describeGap(row)
		r.applyAllowances(&line)
	} else if line.PlatformUnverified {
		line.Detail = "the platform is unverified: no provider can say whether the digest is an index"
	}
	return line
}

// getOptionalTime returns nil for the zero time, which the statements use for NULL.
func getOptionalTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC())
}
