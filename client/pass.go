package client

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

// PassOptions adjusts [Client.Pass].
type PassOptions struct {
	// Deep reads every page, without stopping at known repositories.
	Deep bool
}

// Pass requests one pass over a source's configured query, outside the rotation, and returns
// without waiting for it. The rotation's cursor is unchanged. Pending requests for the same
// query are merged. A rejected request returns an [InvalidError].
func (c *Client) Pass(ctx context.Context, source, query string, opts PassOptions) error {
	return c.backend.RequestPass(ctx, weirtype.PassRequest{Source: source, Query: query, Deep: opts.Deep})
}
