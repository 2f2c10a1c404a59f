package client

import (
	"context"
	"iter"

	"github.com/weirq/weir/client/weirtype"
)

type (
	// Target is one row of the queue.
	Target = weirtype.Target
	// TargetFilter selects rows.
	TargetFilter = weirtype.TargetFilter
	// PageRequest selects one page of a list.
	PageRequest = weirtype.PageRequest
	// Page is part of a list, with the cursors of the adjacent pages.
	Page[Item any] = weirtype.Page[Item]
	// RescanRequest selects rows to be scanned or resolved again.
	RescanRequest = weirtype.RescanRequest
	// RescanResult counts the rows of a rescan.
	RescanResult = weirtype.RescanResult
)

// Targets yields every matching row, oldest first.
func (c *Client) Targets(ctx context.Context, filter TargetFilter) iter.Seq2[Target, error] {
	return c.backend.ListTargets(ctx, filter)
}

// GetTargetPage returns one page of the matching rows, oldest first.
func (c *Client) GetTargetPage(ctx context.Context, filter TargetFilter, page PageRequest) (Page[Target], error) {
	return c.backend.GetTargetPage(ctx, filter, page)
}

// Rescan makes done, failed or deferred rows pending, and resets their attempt counts. It never
// changes a cold row. It commits in batches, so it is safe to repeat after an error.
func (c *Client) Rescan(ctx context.Context, request RescanRequest) (RescanResult, error) {
	return c.backend.Rescan(ctx, request)
}
