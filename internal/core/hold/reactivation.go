package hold

import (
	"context"
	"fmt"
	"io"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/holdmanifest"
	"github.com/weirq/weir/queries"
)

// planReactivation selects the rows that a hold made cold and that have not been reactivated.
func planReactivation(ctx context.Context, db queries.DBTX, w io.Writer, request weirtype.PlanRequest) (weirtype.PlanSummary, error) {
	q := queries.New(db)
	held, err := findHold(ctx, q, request.Reactivate)
	if err != nil {
		return weirtype.PlanSummary{}, err
	}
	out, err := startManifest(ctx, q, w, weirtype.ManifestHeader{Action: weirtype.ActionReactivate, Source: held.Source, Platform: held.Platform, Reverses: held.Hash})
	if err != nil {
		return weirtype.PlanSummary{}, err
	}
	var omitted weirtype.OmittedRows
	var coldCount int64
	err = forEachIDRange(ctx, q, func(afterID, lastID int64) error {
		rows, err := q.ListColdRows(ctx, afterID, lastID, held.Source)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if row.ApplyID != held.ID {
				continue
			}
			coldCount++
			if request.Query != "" && row.Query != request.Query {
				omitted.Kept++
				continue
			}
			err := out.Add(holdmanifest.Entry{ID: row.ID, Kind: row.Kind, Status: row.FromStatus, UpdatedAt: row.Version, Event: row.EventID, Query: row.Query})
			if err != nil {
				return err
			}
		}
		request.Progress.Report(coldCount, held.Entries)
		return nil
	})
	if err != nil {
		return weirtype.PlanSummary{}, fmt.Errorf("plan a reactivation: %w", err)
	}
	if coldCount < held.Entries {
		omitted.Skipped = map[string]int64{weirtype.PlanSkipReactivated: held.Entries - coldCount}
	}
	return out.Close(omitted)
}

func findHold(ctx context.Context, q *queries.Queries, hash string) (weirtype.PolicyRecord, error) {
	record, err := findRecord(ctx, q, hash)
	if err == nil && record.Action != weirtype.ActionHold {
		err = weirtype.Invalidf("%s is a reactivation, not a hold; to hold its rows again, plan a new hold", record.Hash)
	}
	return record, err
}
