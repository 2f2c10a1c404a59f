package api

import (
	"context"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

func (a *routes) addGate() {
	a.registerJSON(route{"gate", http.MethodPost, "/gate", weirtype.RoleCI, "Start or resume a gate; repeat with resume while the result is waiting"},
		func(ctx context.Context, in *body[weirtype.GatePoll]) (weirtype.GateResult, error) {
			return a.Service.PollGate(ctx, in.Body)
		})
}
