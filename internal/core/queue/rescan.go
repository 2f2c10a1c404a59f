package queue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/queries"
)

const rescanBatchSize = 5000

// Rescan requeues the rows that a valid request selects. Earlier results stay, but none of
// them is shared with a requeued row. It commits one batch at a time, and on error returns
// the counts so far. Unless it is limited to a status, query, source, age or targets, it
// also completes the backfill of any added scanner.
func Rescan(ctx context.Context, pool *pgxpool.Pool, request weirtype.RescanRequest) (weirtype.RescanResult, error) {
	q := queries.New(pool)
	end, err := q.GetMaxTargetID(ctx)
	if err != nil {
		return weirtype.RescanResult{}, fmt.Errorf("read the highest row id: %w", err)
	}
	request.Kind = cmp.Or(request.Kind, weirtype.KindDigest)
	if request.Target != "" {
		request.Targets = append(slices.Clip(request.Targets), request.Target)
	}
	batches, err := listRescanBatches(ctx, q, request, end.LastID, end.Now.Add(-request.OlderThan))
	if err != nil {
		return weirtype.RescanResult{}, err
	}

	result := weirtype.RescanResult{Skipped: map[string]int64{}}
	switch {
	case request.Kind == weirtype.KindAnchor, request.Status != "", request.Query != "", request.Source != "", request.OlderThan > 0, len(request.Targets) > 0:
	case request.DryRun:
		result.Backfilled, err = countBackfillRows(ctx, pool, end.LastID)
	default:
		result.Backfilled, err = backfill(ctx, pool, time.Time{})
	}
	if err != nil {
		return result, err
	}
	for i, batch := range batches {
		groups, err := q.ListRescanCandidates(ctx, batch)
		if err != nil {
			return result, fmt.Errorf("find rows to rescan: %w", err)
		}
		var ids []int64
		for _, group := range groups {
			if reason := getSkipReason(request, group); reason != "" {
				result.Skipped[reason] += int64(len(group.Ids))
			} else {
				ids = append(ids, group.Ids...)
			}
		}
		rowCount := int64(len(ids))
		if rowCount > 0 && !request.DryRun {
			if rowCount, err = q.Requeue(ctx, ids, end.Now); err != nil {
				return result, fmt.Errorf("requeue rows: %w", err)
			}
		}
		result.Requeued += rowCount
		request.Progress.Report(int64(i+1)*rescanBatchSize, int64(len(batches))*rescanBatchSize)
	}
	return result, nil
}

// getSkipReason returns why the request excludes a group of rows, or "".
func getSkipReason(request weirtype.RescanRequest, group queries.ListRescanCandidatesRow) string {
	switch {
	case group.Status == weirtype.StatusCold:
		return weirtype.StatusCold
	case group.Status == weirtype.StatusDeferred && request.Kind == weirtype.KindDigest:
		return "" // a deferred digest is scanned even if retired or superseded
	case group.Retired && !request.IncludeRetired:
		return weirtype.RescanSkipRetired
	case group.Superseded && request.Kind == weirtype.KindDigest && !request.IncludeSuperseded:
		return weirtype.RescanSkipSuperseded
	}
	return ""
}

// listRescanBatches splits the named targets' rows or, with none named, all ids up to lastID.
func listRescanBatches(
	ctx context.Context, q *queries.Queries, request weirtype.RescanRequest, lastID int64, settledBy time.Time,
) (batches []queries.ListRescanCandidatesParams, err error) {
	batch := queries.ListRescanCandidatesParams{
		Kind: request.Kind, Source: request.Source, Query: request.Query, Scanner: request.Scanner, SettledBy: settledBy,
		Statuses: []string{cmp.Or(request.Status, weirtype.StatusDone), cmp.Or(request.Status, weirtype.StatusFailed)},
	}
	if len(request.Targets) == 0 {
		for batch.LastID < lastID {
			batch.AfterID = batch.LastID
			if batch.LastID, err = q.GetIDRangeEnd(ctx, batch.AfterID, rescanBatchSize); err != nil {
				return nil, fmt.Errorf("split the rows into batches: %w", err)
			}
			batches = append(batches, batch)
		}
		return batches, nil
	}

	for _, name := range request.Targets {
		if parsed, err := ref.Parse(name); err == nil && parsed.Tag() != "" && request.Kind == weirtype.KindDigest && request.Source == "" {
			return nil, weirtype.Invalidf("%s is a tag; name its repository, or a digest from `weir explain %[1]s`", parsed)
		}
	}
	ids, err := findTargetIDs(ctx, q, request.Targets)
	for batch.Ids = range slices.Chunk(ids, rescanBatchSize) {
		batches = append(batches, batch)
	}
	return batches, err
}
