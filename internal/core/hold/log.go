package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/holdmanifest"
	"github.com/weirq/weir/internal/base/keyset"
	"github.com/weirq/weir/queries"
)

// ListRecords yields the audit trail of one source or, if source is empty, of all, oldest first.
func ListRecords(ctx context.Context, db queries.DBTX, source string) iter.Seq2[weirtype.PolicyRecord, error] {
	return keyset.All(getRecordID, func(afterID int64, limit int32) ([]weirtype.PolicyRecord, error) {
		return convertRecords(queries.New(db).ListApplies(ctx, afterID, source, limit))
	})
}

// GetRecordPage returns one page of the audit trail, newest first.
func GetRecordPage(ctx context.Context, db queries.DBTX, source string, page weirtype.PageRequest) (weirtype.Page[weirtype.PolicyRecord], error) {
	return keyset.ReadPage(page, getRecordID, func(cursor int64, backward bool, limit int32) ([]weirtype.PolicyRecord, error) {
		if backward {
			return convertRecords(queries.New(db).ListApplies(ctx, cursor, source, limit))
		}
		return convertRecords(queries.New(db).ListAppliesBefore(ctx, cmp.Or(cursor, math.MaxInt64), source, limit))
	})
}

// GetDetail returns the audit record of a manifest, or an error that wraps [weirtype.ErrUnknownManifest].
func GetDetail(ctx context.Context, db queries.DBTX, hash string) (weirtype.PolicyDetail, error) {
	q := queries.New(db)
	record, err := findRecord(ctx, q, hash)
	if err != nil {
		return weirtype.PolicyDetail{}, err
	}
	groups, err := q.ListApplyGroups(ctx, record.ID)
	if err != nil {
		return weirtype.PolicyDetail{}, fmt.Errorf("read the groups of an apply: %w", err)
	}
	detail := weirtype.PolicyDetail{PolicyRecord: record, Groups: make([]weirtype.AppliedGroup, len(groups))}
	for i, g := range groups {
		detail.Groups[i].PlanGroup = weirtype.PlanGroup{Query: g.Query, Kind: g.Kind, Status: g.Status, Rows: g.RowCount}
		if record.Action == weirtype.ActionHold {
			detail.Groups[i].Cold = g.RowCount - g.Reactivated
		}
	}
	detail.Reactivations, err = convertRecords(q.ListReactivations(ctx, record.Hash))
	return detail, err
}

func findRecord(ctx context.Context, q *queries.Queries, hash string) (weirtype.PolicyRecord, error) {
	hash, err := holdmanifest.ParseHash(hash)
	if err != nil {
		return weirtype.PolicyRecord{}, err
	}
	row, err := q.FindApplyByHash(ctx, hash)
	if errors.Is(err, pgx.ErrNoRows) {
		reason := fmt.Sprintf("no manifest with the hash %s was applied here; `weir policy log` lists those that were", hash)
		return weirtype.PolicyRecord{}, &weirtype.InvalidError{Reason: reason, Err: weirtype.ErrUnknownManifest}
	} else if err != nil {
		return weirtype.PolicyRecord{}, fmt.Errorf("read the audit trail: %w", err)
	}
	return convertRecord(row), nil
}

func getRecordID(record weirtype.PolicyRecord) int64 { return record.ID }

func convertRecords(rows []queries.WeirPolicyLog, err error) ([]weirtype.PolicyRecord, error) {
	if err != nil {
		return nil, fmt.Errorf("read the audit trail: %w", err)
	}
	records := make([]weirtype.PolicyRecord, len(rows))
	for i, row := range rows {
		records[i] = convertRecord(row)
	}
	return records, nil
}

func convertRecord(row queries.WeirPolicyLog) weirtype.PolicyRecord {
	record := weirtype.PolicyRecord{
		ID: row.ID, Hash: row.Hash, Action: weirtype.ActionReactivate, Reverses: row.Reverses, Source: row.Source, Platform: row.Platform,
		Queries: row.Queries, QueryCount: row.QueryCount, Entries: row.Entries, Actor: row.Actor, Reason: row.Reason, AppliedAt: row.AppliedAt,
	}
	if row.Reverses == nil {
		record.Action, record.Cold = weirtype.ActionHold, row.Entries-row.Reactivated
	}
	return record
}
