package api

import (
	"context"
	"net/http"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

type pruneBody struct {
	weirtype.PruneRequest
	OlderThanSeconds float64 `json:"older_than_seconds,omitempty" doc:"The age of the horizon. The default is the config's retention."`
}

func (a *routes) addRetention() {
	a.registerJSON(route{"prune", http.MethodPost, "/prune", weirtype.RoleOperator, "Delete old results, reports and history"},
		func(ctx context.Context, in *body[pruneBody]) (weirtype.PruneResult, error) {
			in.Body.OlderThan = convertAge(in.Body.OlderThanSeconds)
			return a.Service.Prune(ctx, in.Body.PruneRequest)
		})
	a.registerJSON(route{"storage", http.MethodGet, "/storage", weirtype.RoleViewer, "Get the size and growth of the stored data"},
		func(ctx context.Context, _ *struct{}) (weirtype.Storage, error) { return a.Service.GetStorage(ctx) })
}

// convertAge clamps seconds, because a float beyond the range of a Duration converts to an arbitrary value.
func convertAge(seconds float64) time.Duration {
	const maxSeconds = 100 * 365 * 24 * 3600
	return time.Duration(min(max(seconds, -maxSeconds), maxSeconds) * float64(time.Second))
}
