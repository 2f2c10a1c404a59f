package queue

import (
	"context"
	"fmt"
	"iter"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/keyset"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/queries"
)

// ListTargets yields every matching row, by id.
func ListTargets(ctx context.Context, db queries.DBTX, filter weirtype.TargetFilter) iter.Seq2[weirtype.Target, error] {
	return keyset.All(getTargetID, func(afterID int64, limit int32) ([]weirtype.Target, error) {
		return readTargets(ctx, db, filter, afterID, false, limit)
	})
}

// GetTargetPage returns one page of the matching rows, by id.
func GetTargetPage(ctx context.Context, db queries.DBTX, filter weirtype.TargetFilter, page weirtype.PageRequest) (weirtype.Page[weirtype.Target], error) {
	return keyset.ReadPage(page, getTargetID, func(cursor int64, backward bool, limit int32) ([]weirtype.Target, error) {
		return readTargets(ctx, db, filter, cursor, backward, limit)
	})
}

func getTargetID(target weirtype.Target) int64 { return target.ID }

func readTargets(ctx context.Context, db queries.DBTX, f weirtype.TargetFilter, cursor int64, backward bool, limit int32) (_ []weirtype.Target, err error) {
	q := queries.New(db)
	params := queries.ListTargetsParams{
		Cursor: cursor, MaxRows: limit, Source: f.Source, Kind: f.Kind, Status: f.Status, Query: f.Query, Scanner: f.Scanner, Owner: f.Owner,
	}
	if f.Target != "" {
		if params.Ids, err = findTargetIDs(ctx, q, []string{f.Target}); err != nil || len(params.Ids) == 0 {
			return nil, err
		}
	}
	var rows []queries.WeirTarget
	if backward {
		rows, err = q.ListTargetsBackward(ctx, queries.ListTargetsBackwardParams(params))
	} else {
		rows, err = q.ListTargets(ctx, params)
	}
	if err != nil {
		return nil, fmt.Errorf("list targets: %w", err)
	}
	targets := make([]weirtype.Target, len(rows))
	for i, row := range rows {
		targets[i] = weirtype.Target(row)
	}
	return targets, nil
}

// findTargetIDs matches each name both verbatim, as an external source's target, and as a normalized reference.
func findTargetIDs(ctx context.Context, q *queries.Queries, names []string) ([]int64, error) {
	var spellings []string
	for _, name := range names {
		spellings = append(spellings, name)
		if parsed, err := ref.Parse(name); err == nil {
			spellings = append(spellings, parsed.String())
		}
	}
	ids, err := q.FindTargetIDs(ctx, spellings)
	if err != nil {
		return nil, fmt.Errorf("find the named targets: %w", err)
	}
	return ids, nil
}
