package client

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

type (
	// PublishedConfig is the active configuration.
	PublishedConfig = weirtype.PublishedConfig
	// ConfigRequest is the input of [Client.PublishConfig].
	ConfigRequest = weirtype.ConfigRequest
	// ConfigChange is how a configuration differs from the previous one.
	ConfigChange = weirtype.ConfigChange
)

// Config returns the active configuration, or [weirtype.ErrNotPublished].
func (c *Client) Config(ctx context.Context) (PublishedConfig, error) {
	return c.backend.GetConfig(ctx)
}

// PublishConfig activates a configuration on every node, and returns the changes.
// A server rejects a relative token_file or ca_file that it cannot find.
func (c *Client) PublishConfig(ctx context.Context, request ConfigRequest) (ConfigChange, error) {
	return c.backend.PublishConfig(ctx, request)
}
