package api

import (
	"context"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

type packagePageRequest struct {
	weirtype.PackageFilter
	weirtype.IndexPageRequest
}

type findingPageRequest struct {
	weirtype.FindingFilter
	weirtype.IndexPageRequest
}

func (a *routes) addFindings() {
	a.registerJSON(route{"packages", http.MethodGet, "/packages", weirtype.RoleViewer, "Get one page of the matching packages in current images"},
		func(ctx context.Context, in *packagePageRequest) (weirtype.IndexPage[weirtype.Package], error) {
			return a.Service.GetPackagePage(ctx, in.PackageFilter, in.IndexPageRequest)
		})
	a.registerJSON(route{"findings", http.MethodGet, "/findings", weirtype.RoleViewer, "Get one page of the findings in current images"},
		func(ctx context.Context, in *findingPageRequest) (weirtype.IndexPage[weirtype.Finding], error) {
			return a.Service.GetFindingPage(ctx, in.FindingFilter, in.IndexPageRequest)
		})
	a.registerJSON(route{"advisories", http.MethodGet, "/advisories", weirtype.RoleViewer, "Get one page of the findings, grouped by id"},
		func(ctx context.Context, in *findingPageRequest) (weirtype.IndexPage[weirtype.Advisory], error) {
			return a.Service.GetAdvisoryPage(ctx, in.FindingFilter, in.IndexPageRequest)
		})
	a.registerJSON(route{"images", http.MethodGet, "/images", weirtype.RoleViewer, "Get the index state and severity counts of a reference's images"},
		func(ctx context.Context, in *weirtype.ImageFilter) ([]weirtype.ImageSummary, error) {
			return a.Service.GetImageSummaries(ctx, *in)
		})
	a.registerJSON(route{"diff", http.MethodGet, "/diff", weirtype.RoleViewer, "Compare the packages and findings of two images"},
		func(ctx context.Context, in *weirtype.DiffRequest) ([]weirtype.ImageDiff, error) {
			return a.Service.DiffImages(ctx, *in)
		})
}
