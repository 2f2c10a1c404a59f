package client

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

type (
	// Status is the installation's state at one time.
	Status = weirtype.Status
	// SourceStatus is one source's state and work.
	SourceStatus = weirtype.SourceStatus
	// HealthCheck is the result of one check.
	HealthCheck = weirtype.HealthCheck
	// DiagnoseRequest configures [Client.Diagnose].
	DiagnoseRequest = weirtype.DiagnoseRequest
)

// Status returns each source's counts and discovery state, and the health checks that
// do not pass. Its cost does not depend on the size of the queue.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return c.backend.GetStatus(ctx)
}

// Diagnose runs the checks of `weir doctor`. A failed check is a result, not an error.
// A server probes the providers; a client on a pool reports them as not probed.
func (c *Client) Diagnose(ctx context.Context, request DiagnoseRequest) ([]HealthCheck, error) {
	return c.backend.Diagnose(ctx, request)
}
