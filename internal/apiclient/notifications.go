package apiclient

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

// SendTestNotification calls POST /notifications/test.
func (c *Client) SendTestNotification(ctx context.Context, request weirtype.NotificationTestRequest) error {
	_, err := c.post[struct{}](ctx, "/notifications/test", request)
	return err
}
