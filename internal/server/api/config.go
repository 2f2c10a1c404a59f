package api

import (
	"context"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

func (a *routes) addConfig() {
	a.registerJSON(route{"config", http.MethodGet, "/config", weirtype.RoleViewer, "Get the published configuration"},
		func(ctx context.Context, _ *struct{}) (weirtype.PublishedConfig, error) {
			return a.Service.GetConfig(ctx)
		})
	a.registerJSON(route{"publish-config", http.MethodPost, "/config", weirtype.RoleOperator, "Publish a configuration, or preview its changes"},
		func(ctx context.Context, in *body[weirtype.ConfigRequest]) (weirtype.ConfigChange, error) {
			return a.Service.PublishConfig(ctx, in.Body)
		})
}
