package discovery

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/keyset"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/queries"
)

// ListRetries yields all matching retry work, oldest first.
func ListRetries(ctx context.Context, db queries.DBTX, filter weirtype.RetryFilter) iter.Seq2[weirtype.PageRetry, error] {
	return keyset.All(func(r weirtype.PageRetry) int64 { return r.ID }, func(afterID int64, limit int32) ([]weirtype.PageRetry, error) {
		return ListRetriesAfter(ctx, db, filter, afterID, int(limit))
	})
}

// ListRetriesAfter returns up to limit matching rows with an id above afterID, oldest first.
func ListRetriesAfter(ctx context.Context, db queries.DBTX, filter weirtype.RetryFilter, afterID int64, limit int) ([]weirtype.PageRetry, error) {
	if err := cmp.Or(checkNames(filter.Source, filter.Query), filter.Check()); err != nil {
		return nil, err
	}
	rows, err := queries.New(db).ListRetries(ctx, queries.ListRetriesParams{
		AfterID: afterID, MaxRows: int32(limit), Source: filter.Source, Query: filter.Query, Status: filter.Status,
		NodeTimeout: configstore.NodeTimeout,
	})
	if err != nil {
		return nil, fmt.Errorf("list retries: %w", err)
	}
	retries := make([]weirtype.PageRetry, len(rows))
	for i, r := range rows {
		retries[i] = weirtype.PageRetry{
			ID: r.ID, Source: r.Source, Query: r.Query, PassKind: r.PassKind,
			FirstPage: r.FirstPage, LastPage: r.LastPage, NextPage: r.NextPage, Status: r.Status, Attempts: r.Attempts,
			Category: r.Category, HTTPStatus: r.HttpStatus, CreatedAt: r.CreatedAt, DueAt: r.DueAt,
		}
		if r.BlockedBy != "" {
			retries[i].BlockedBy = &r.BlockedBy
		} else if r.Status == weirtype.RetryPending {
			retries[i].NextAttemptAt = &r.DueAt
		}
		if err := json.Unmarshal(r.History, &retries[i].History); err != nil {
			return nil, fmt.Errorf("read the history of retry %d: %w", r.ID, err)
		}
	}
	return retries, nil
}
