package apiclient

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

// PollGate calls POST /gate.
func (c *Client) PollGate(ctx context.Context, poll weirtype.GatePoll) (weirtype.GateResult, error) {
	return c.post[weirtype.GateResult](ctx, "/gate", poll)
}
