package discovery

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/keyset"
	"github.com/weirq/weir/queries"
)

// ListPasses yields every matching pass, oldest first.
func ListPasses(ctx context.Context, db queries.DBTX, filter weirtype.PassFilter) iter.Seq2[weirtype.Pass, error] {
	return keyset.All(func(p weirtype.Pass) int64 { return p.ID }, func(afterID int64, limit int32) ([]weirtype.Pass, error) {
		if err := cmp.Or(checkNames(filter.Source, filter.Query), filter.Check()); err != nil {
			return nil, err
		}
		rows, err := queries.New(db).ListPasses(ctx, queries.ListPassesParams{
			AfterID: afterID, MaxRows: limit, Source: filter.Source, Query: filter.Query, Outcome: filter.Outcome,
		})
		if err != nil {
			return nil, fmt.Errorf("list passes: %w", err)
		}
		passes := make([]weirtype.Pass, len(rows))
		for i, row := range rows {
			passes[i] = convertPass(row)
		}
		return passes, nil
	})
}

func convertPass(p queries.WeirPass) weirtype.Pass {
	return weirtype.Pass{
		ID: p.ID, Source: p.Source, Query: p.Query, Kind: p.Kind, Outcome: p.Outcome,
		Pages: p.Pages, New: p.Added, Requests: p.Requests, Requested: p.Requested,
		Category: p.Category, HTTPStatus: p.HttpStatus, StartedAt: p.StartedAt, FinishedAt: p.FinishedAt,
	}
}
