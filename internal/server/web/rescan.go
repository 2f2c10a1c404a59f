package web

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"github.com/weirq/weir/client/weirtype"
)

// requeuedParameter carries a rescan's row count to the page that it redirects to.
const requeuedParameter = "requeued"

type rescanNotice struct{ RowCount int64 }

func parseRescanNotice(r *http.Request) *rescanNotice {
	rowCount, err := strconv.ParseInt(r.URL.Query().Get(requeuedParameter), 10, 64)
	if err != nil {
		return nil
	}
	return &rescanNotice{rowCount}
}

// rescanAction is the control that requeues the rows of a filter. Label is empty if none can be requeued.
type rescanAction struct{ Label, URL string }

func newRescanAction(filter weirtype.TargetFilter) rescanAction {
	if filter.Status == weirtype.StatusBacklog {
		filter.Status = weirtype.StatusDeferred
	}
	switch {
	case weirtype.RescanRequest{TargetFilter: filter}.Validate() != nil:
		return rescanAction{}
	case filter.Status == weirtype.StatusDeferred, filter.Status == weirtype.StatusFailed:
		return rescanAction{"Retry now", buildFilterLink("/rescan", filter)}
	}
	return rescanAction{"Rescan", buildFilterLink("/rescan", filter)}
}

// newRowRescanAction returns the control for one row. It applies even to a superseded or retired digest.
func newRowRescanAction(row weirtype.Target, returnTarget string) rescanAction {
	filter := weirtype.TargetFilter{Source: row.Source, Kind: row.Kind, Status: row.Status, Scanner: row.Scanner, Target: row.Target}
	action := newRescanAction(filter)
	action.URL = buildFilterLink("/rescan", filter, "return_target", returnTarget)
	if row.Kind == weirtype.KindDigest {
		action.URL = buildFilterLink("/rescan", filter, "return_target", returnTarget, "include", weirtype.RescanSkipSuperseded, "include", weirtype.RescanSkipRetired)
	}
	return action
}

func parseRescanRequest(r *http.Request) weirtype.RescanRequest {
	request := weirtype.RescanRequest{TargetFilter: parseTargetFilter(r)}
	for _, reason := range r.Form["include"] {
		request.IncludeRetired = request.IncludeRetired || reason == weirtype.RescanSkipRetired
		request.IncludeSuperseded = request.IncludeSuperseded || reason == weirtype.RescanSkipSuperseded
	}
	return request
}

// showRescan previews a rescan.
func (d *dashboard) showRescan(w http.ResponseWriter, r *http.Request) error {
	request := parseRescanRequest(r)
	request.DryRun = true
	result, err := d.rescanKinds(r.Context(), request)
	if err != nil {
		return err
	}
	includeLinks := map[string]string{}
	for _, reason := range []string{weirtype.RescanSkipRetired, weirtype.RescanSkipSuperseded} {
		includeLinks[reason] = setParameter(r, "include", append(r.URL.Query()["include"], reason)...)
	}
	return d.render(w, r, page{template: "rescan", Title: newRescanAction(request.TargetFilter).Label, Section: "/targets", Data: struct {
		weirtype.RescanRequest
		Result       weirtype.RescanResult
		ListURL      string
		IncludeLinks map[string]string
	}{request, result, buildFilterLink("/targets", request.TargetFilter), includeLinks}})
}

func (d *dashboard) applyRescan(w http.ResponseWriter, r *http.Request) error {
	request := parseRescanRequest(r)
	result, err := d.rescanKinds(r.Context(), request)
	if err != nil {
		return err
	}
	rowCount := strconv.FormatInt(result.Requeued+result.Backfilled, 10)
	request.Status = "" // the rows have left that status
	location := buildFilterLink("/targets", request.TargetFilter, requeuedParameter, rowCount)
	if target := r.FormValue("return_target"); target != "" {
		location = buildLink("/target", "name", target, requeuedParameter, rowCount)
	}
	http.Redirect(w, r, location, http.StatusSeeOther)
	return nil
}

// rescanKinds applies request to the rows that the Targets page lists for its filter:
// without a kind or a scanner, those are both digests and anchors.
func (d *dashboard) rescanKinds(ctx context.Context, request weirtype.RescanRequest) (weirtype.RescanResult, error) {
	total, err := d.service.Rescan(ctx, request)
	if err != nil || cmp.Or(request.Kind, request.Scanner) != "" {
		return total, err
	}
	request.Kind = weirtype.KindAnchor
	anchors, err := d.service.Rescan(ctx, request)
	total.Requeued += anchors.Requeued
	for reason, rowCount := range anchors.Skipped {
		total.Skipped[reason] += rowCount
	}
	return total, err
}
