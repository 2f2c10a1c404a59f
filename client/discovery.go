package client

import (
	"context"
	"iter"

	"github.com/weirq/weir/client/weirtype"
)

type (
	// Pass is one paginated listing of a source's query.
	Pass = weirtype.Pass
	// PassFilter selects passes for [Client.Passes].
	PassFilter = weirtype.PassFilter
	// PageRetry is a page, a range of pages or a whole query that discovery will fetch again.
	PageRetry = weirtype.PageRetry
	// RetryFilter selects retry work for [Client.Retries].
	RetryFilter = weirtype.RetryFilter
)

// Passes yields the matching passes, oldest first. A source that was never
// configured is [ErrUnknownSource].
func (c *Client) Passes(ctx context.Context, filter PassFilter) iter.Seq2[Pass, error] {
	return c.backend.ListPasses(ctx, filter)
}

// Retries yields discovery's open retry work, oldest first. A source that was never
// configured is [ErrUnknownSource].
func (c *Client) Retries(ctx context.Context, filter RetryFilter) iter.Seq2[PageRetry, error] {
	return c.backend.ListRetries(ctx, filter)
}
