package apiclient

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

// GetStatus calls GET /status.
func (c *Client) GetStatus(ctx context.Context) (weirtype.Status, error) {
	return c.get[weirtype.Status](ctx, "/status", nil)
}

// Diagnose calls POST /doctor.
func (c *Client) Diagnose(ctx context.Context, request weirtype.DiagnoseRequest) ([]weirtype.HealthCheck, error) {
	body := weirtype.DiagnoseBody{MaxTransactionAgeSeconds: weirtype.ToSeconds(request.MaxTransactionAge)}
	response, err := c.post[weirtype.HealthCheckList](ctx, "/doctor", body)
	return response.Checks, err
}
