package api

import (
	"context"
	"iter"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

type sourceName struct {
	Name string `path:"name"`
}

func (a *routes) addSources() {
	a.registerJSON(route{"pause", http.MethodPost, "/sources/{name}/pause", weirtype.RoleOperator, "Pause a source, and wait until it has stopped"},
		func(ctx context.Context, in *sourceName) (weirtype.SourceState, error) {
			return a.Service.PauseSource(ctx, in.Name)
		})
	a.registerJSON(route{"resume", http.MethodPost, "/sources/{name}/resume", weirtype.RoleOperator, "Lift a pause"},
		func(ctx context.Context, in *sourceName) (weirtype.SourceState, error) {
			return a.Service.ResumeSource(ctx, in.Name)
		})
	a.registerList(route{"passes", http.MethodGet, "/passes", weirtype.RoleViewer, "List the passes, oldest first"},
		func(ctx context.Context, in *weirtype.PassFilter) iter.Seq2[weirtype.Pass, error] {
			return a.Service.ListPasses(ctx, *in)
		})
	a.registerNoContent(route{"pass", http.MethodPost, "/passes", weirtype.RoleOperator, "Request one pass outside the rotation"},
		func(ctx context.Context, in *body[weirtype.PassRequest]) error {
			return a.Service.RequestPass(ctx, in.Body)
		})
	a.registerList(route{"retries", http.MethodGet, "/retries", weirtype.RoleViewer, "List the open discovery retry work"},
		func(ctx context.Context, in *weirtype.RetryFilter) iter.Seq2[weirtype.PageRetry, error] {
			return a.Service.ListRetries(ctx, *in)
		})
}
