package apiclient

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

// GetConfig calls GET /config.
func (c *Client) GetConfig(ctx context.Context) (weirtype.PublishedConfig, error) {
	return c.get[weirtype.PublishedConfig](ctx, "/config", nil)
}

// PublishConfig calls POST /config.
func (c *Client) PublishConfig(ctx context.Context, request weirtype.ConfigRequest) (weirtype.ConfigChange, error) {
	return c.post[weirtype.ConfigChange](ctx, "/config", request)
}
