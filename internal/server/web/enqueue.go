package web

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// enqueueView is the form's values and, after a submission, its result or error.
type enqueueView struct {
	Targets, Source, Priority string
	Sources                   []string
	Result                    *weirtype.Enqueued
	Error                     string
}

func parseEnqueueForm(r *http.Request) enqueueView {
	return enqueueView{Targets: r.FormValue("targets"), Source: r.FormValue("source"), Priority: cmp.Or(r.FormValue("priority"), "0")}
}

func (d *dashboard) showEnqueue(w http.ResponseWriter, r *http.Request) error {
	return d.renderEnqueue(w, r, http.StatusOK, parseEnqueueForm(r))
}

// applyEnqueue keeps the submitted values on the page if they are rejected.
func (d *dashboard) applyEnqueue(w http.ResponseWriter, r *http.Request) error {
	view := parseEnqueueForm(r)
	priority, err := strconv.Atoi(view.Priority)
	var result weirtype.Enqueued
	if err != nil {
		err = weirtype.Invalidf("the priority must be an integer, got %.40q", view.Priority)
	} else {
		result, err = d.service.ImportTargets(r.Context(), strings.NewReader(view.Targets), weirtype.ImportOptions{Source: view.Source, Priority: priority})
	}
	if problem, isCallerError := weirtype.NewProblem(err); isCallerError {
		view.Error = problem.Detail
		return d.renderEnqueue(w, r, problem.Status, view)
	} else if err != nil {
		return err
	}
	view.Targets, view.Result = "", &result
	return d.renderEnqueue(w, r, http.StatusOK, view)
}

func (d *dashboard) renderEnqueue(w http.ResponseWriter, r *http.Request, httpStatus int, view enqueueView) error {
	status, err := d.service.GetStatus(r.Context())
	if err != nil {
		return err
	}
	view.Sources = getFilterNames(status).Sources
	return d.render(w, r, page{template: "enqueue", status: httpStatus, Title: "Enqueue", Section: "/targets", Data: view})
}
