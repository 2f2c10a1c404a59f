package web

import (
	"net/http"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// showPackages lists the images that contain a package or, given a reference, that image's packages.
func (d *dashboard) showPackages(w http.ResponseWriter, r *http.Request) error {
	status, err := d.service.GetStatus(r.Context())
	if err != nil {
		return err
	}
	filter := weirtype.PackageFilter{ImageFilter: parseImageFilter(r), Name: strings.TrimSpace(r.FormValue("name")), Version: strings.TrimSpace(r.FormValue("version"))}
	var packages indexPage[weirtype.Package]
	if filter.Name != "" {
		packages, err = readIndexPage(r, func(request weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Package], error) {
			return d.service.GetPackagePage(r.Context(), filter, request)
		})
		if err != nil {
			return err
		}
	}
	if filter.Reference != "" {
		packages.paged = slicePage(r, packages.Rows) // the service returns a reference's packages as one page
	}
	return d.render(w, r, page{template: "packages", Title: "Packages", Section: "/packages", Now: status.Now, IsStatic: true, Data: struct {
		Filter   weirtype.PackageFilter
		Names    filterNames
		Packages indexPage[weirtype.Package]
	}{filter, getFilterNames(status), packages}})
}
