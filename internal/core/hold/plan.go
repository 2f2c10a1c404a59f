package hold

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/holdmanifest"
	"github.com/weirq/weir/queries"
)

// pageSize is how many rows one statement of a plan reads.
const pageSize = 20_000

// Plan writes the manifest for a valid request to w. It changes nothing, and the source
// may be running. Planning the same rows again gives the same hash.
func Plan(ctx context.Context, db queries.DBTX, w io.Writer, request weirtype.PlanRequest) (weirtype.PlanSummary, error) {
	if request.Reactivate != "" {
		return planReactivation(ctx, db, w, request)
	}
	return planHold(ctx, db, w, request)
}

// planHold selects the source's pending and deferred rows that are retired and not fenced.
func planHold(ctx context.Context, db queries.DBTX, w io.Writer, request weirtype.PlanRequest) (weirtype.PlanSummary, error) {
	p, err := readPolicy(ctx, db, request.Source)
	if err != nil {
		return weirtype.PlanSummary{}, err
	}
	if request.Platform != "" && !slices.Contains(p.Platforms, request.Platform) {
		return weirtype.PlanSummary{}, weirtype.Invalidf("source %s has no platform %q; it has %s", request.Source, request.Platform, strings.Join(p.Platforms, ", "))
	}

	q := queries.New(db)
	header := weirtype.ManifestHeader{Action: weirtype.ActionHold, Source: request.Source, Platform: cmp.Or(request.Platform, p.Platform), PolicyHash: p.QueryPolicyHash}
	out, err := startManifest(ctx, q, w, header)
	if err != nil {
		return weirtype.PlanSummary{}, err
	}
	omitted := weirtype.OmittedRows{Skipped: map[string]int64{}}
	var readCount int64
	err = forEachIDRange(ctx, q, func(afterID, lastID int64) error {
		rows, err := q.ListWaitingRows(ctx, afterID, lastID, request.Source)
		if err != nil {
			return err
		}
		for _, row := range rows {
			switch class := p.classifyQuery(row.Platform, row.Query); {
			case request.Platform != "" && row.Platform != request.Platform:
			case class == classConfigured:
				omitted.Kept++
			case class != classRetired:
				omitted.Skipped[class]++
			case row.Fence != "":
				omitted.Skipped[row.Fence]++
			default:
				if err := out.Add(holdmanifest.Entry{ID: row.ID, Kind: row.Kind, Status: row.Status, UpdatedAt: row.Version, Query: *row.Query}); err != nil {
					return err
				}
			}
		}
		readCount += int64(len(rows))
		request.Progress.Report(readCount, 0)
		return nil
	})
	if err != nil {
		return weirtype.PlanSummary{}, fmt.Errorf("plan a hold: %w", err)
	}
	return out.Close(omitted)
}

func startManifest(ctx context.Context, q *queries.Queries, w io.Writer, header weirtype.ManifestHeader) (_ *holdmanifest.Writer, err error) {
	if header.Installation, err = q.InstallationID(ctx); err != nil {
		return nil, fmt.Errorf("read the installation's id: %w", err)
	}
	return holdmanifest.NewWriter(w, header), nil
}

// forEachIDRange iterates over target_queue in ranges of ids. No snapshot stays open between pages,
// and none is needed: an apply checks every row again.
func forEachIDRange(ctx context.Context, q *queries.Queries, visit func(afterID, lastID int64) error) error {
	for afterID := int64(0); ; {
		lastID, err := q.GetIDRangeEnd(ctx, afterID, pageSize)
		if err != nil || lastID == 0 {
			return err
		}
		if err := visit(afterID, lastID); err != nil {
			return err
		}
		afterID = lastID
	}
}
