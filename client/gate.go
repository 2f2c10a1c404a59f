package client

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/service"
)

type (
	// GateRequest names the images of a gate and its failure criteria.
	GateRequest = weirtype.GateRequest
	// GateResult is the result of [Client.Gate].
	GateResult = weirtype.GateResult
	// GateImage is one platform image and scanner of a [GateResult].
	GateImage = weirtype.GateImage
)

// The final values of [GateResult.Result].
const (
	GatePassed  = weirtype.GatePassed
	GateFailed  = weirtype.GateFailed
	GateTimeout = weirtype.GateTimeout
)

// Gate resolves the references now, raises their images' priority, and waits for every
// platform and scanner. A gate that fails or times out is not an error: compare the result
// with [GatePassed]. onProgress, if not nil, receives the state about once a second.
func (c *Client) Gate(ctx context.Context, request GateRequest, onProgress func(GateResult)) (GateResult, error) {
	if onProgress == nil {
		onProgress = func(GateResult) {}
	}
	return service.RunGate(ctx, c.backend, request, onProgress)
}
