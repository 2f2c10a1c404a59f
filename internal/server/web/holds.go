package web

import (
	"cmp"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

// showHolds shows the audit trail and, after an apply, its record.
func (d *dashboard) showHolds(w http.ResponseWriter, r *http.Request) error {
	status, err := d.service.GetStatus(r.Context())
	if err != nil {
		return err
	}
	trail, err := readPage(r, func(request weirtype.PageRequest) (weirtype.Page[weirtype.PolicyRecord], error) {
		return d.service.GetPolicyPage(r.Context(), "", request)
	})
	if err != nil {
		return err
	}
	duplicate := r.FormValue(weirtype.Duplicate)
	var applied *weirtype.PolicyRecord
	if detail, err := d.service.GetPolicyDetail(r.Context(), cmp.Or(duplicate, r.FormValue(weirtype.Applied))); err == nil {
		applied = &detail.PolicyRecord
	} else if !isInvalid(err) {
		return err
	}
	return d.render(w, r, page{template: "holds", Title: "Holds", Section: "/holds", Now: status.Now, Data: struct {
		Sources   []weirtype.SourceStatus
		Trail     paged[weirtype.PolicyRecord]
		Applied   *weirtype.PolicyRecord
		Duplicate bool
	}{status.Sources, trail, applied, duplicate != ""}})
}

// showHold shows one audit record with its queries.
func (d *dashboard) showHold(w http.ResponseWriter, r *http.Request) error {
	detail, err := d.service.GetPolicyDetail(r.Context(), r.FormValue("hash"))
	if err != nil {
		return err
	}
	title := "Hold"
	if detail.Action == weirtype.ActionReactivate {
		title = "Reactivation"
	}
	return d.render(w, r, page{template: "hold", Title: title, Section: "/holds", Data: struct {
		weirtype.PolicyDetail
		GroupPage paged[weirtype.AppliedGroup]
	}{detail, slicePage(r, detail.Groups)}})
}
