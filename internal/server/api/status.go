package api

import (
	"context"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

func (a *routes) addStatus() {
	a.registerJSON(route{"status", http.MethodGet, "/status", weirtype.RoleViewer, "Get each source's counts, cursor, retries, budget and problems"},
		func(ctx context.Context, _ *struct{}) (weirtype.Status, error) {
			return a.Service.GetStatus(ctx)
		})
	a.registerJSON(route{"doctor", http.MethodPost, "/doctor", weirtype.RoleOperator, "Run every health check, and probe the providers from this node"},
		func(ctx context.Context, in *body[weirtype.DiagnoseBody]) (weirtype.HealthCheckList, error) {
			checks, err := a.Service.Diagnose(ctx, weirtype.DiagnoseRequest{MaxTransactionAge: in.Body.MaxTransactionAgeSeconds.Duration()})
			return weirtype.HealthCheckList{Checks: checks}, err
		})
}
