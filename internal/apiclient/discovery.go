package apiclient

import (
	"context"
	"iter"
	"net/url"

	"github.com/weirq/weir/client/weirtype"
)

// ListPasses calls GET /passes.
func (c *Client) ListPasses(ctx context.Context, filter weirtype.PassFilter) iter.Seq2[weirtype.Pass, error] {
	return c.list[weirtype.Pass](ctx, "/passes", url.Values{"source": {filter.Source}, "query": {filter.Query}, "outcome": {filter.Outcome}})
}

// ListRetries calls GET /retries.
func (c *Client) ListRetries(ctx context.Context, filter weirtype.RetryFilter) iter.Seq2[weirtype.PageRetry, error] {
	return c.list[weirtype.PageRetry](ctx, "/retries", url.Values{"source": {filter.Source}, "query": {filter.Query}, "status": {filter.Status}})
}
