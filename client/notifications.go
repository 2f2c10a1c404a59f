package client

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

// SendTestNotification sends one sample event to the destination with that name. The
// destination's URL and secret come from the server's environment or, for a client on
// the database, from this process's. A failed delivery is an [InvalidError].
func (c *Client) SendTestNotification(ctx context.Context, name string) error {
	return c.backend.SendTestNotification(ctx, weirtype.NotificationTestRequest{Name: name})
}
