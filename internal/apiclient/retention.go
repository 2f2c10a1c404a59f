package apiclient

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

// Prune calls POST /prune.
func (c *Client) Prune(ctx context.Context, request weirtype.PruneRequest) (weirtype.PruneResult, error) {
	return c.post[weirtype.PruneResult](ctx, "/prune", struct {
		weirtype.PruneRequest
		OlderThanSeconds float64 `json:"older_than_seconds"`
	}{request, request.OlderThan.Seconds()})
}

// GetStorage calls GET /storage.
func (c *Client) GetStorage(ctx context.Context) (weirtype.Storage, error) {
	return c.get[weirtype.Storage](ctx, "/storage", nil)
}
