package api

import (
	"context"
	"iter"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

type targetPageRequest struct {
	weirtype.TargetFilter
	weirtype.PageRequest
}

type rescanBody struct {
	weirtype.RescanRequest
	OlderThanSeconds float64 `json:"older_than_seconds,omitempty" doc:"Only rows whose last result is at least this old."`
}

func (a *routes) addTargets() {
	a.registerList(route{"targets", http.MethodGet, "/targets", weirtype.RoleViewer, "List the rows, by id"},
		func(ctx context.Context, in *weirtype.TargetFilter) iter.Seq2[weirtype.Target, error] {
			return a.Service.ListTargets(ctx, *in)
		})
	a.registerJSON(route{"target-page", http.MethodGet, "/targets/page", weirtype.RoleViewer, "Get one page of the rows, by id"},
		func(ctx context.Context, in *targetPageRequest) (weirtype.Page[weirtype.Target], error) {
			return a.Service.GetTargetPage(ctx, in.TargetFilter, in.PageRequest)
		})
	a.registerJSON(route{"rescan", http.MethodPost, "/rescan", weirtype.RoleOperator, "Requeue done, failed or deferred rows"},
		func(ctx context.Context, in *body[rescanBody]) (weirtype.RescanResult, error) {
			in.Body.OlderThan = convertAge(in.Body.OlderThanSeconds)
			return a.Service.Rescan(ctx, in.Body.RescanRequest)
		})
}
