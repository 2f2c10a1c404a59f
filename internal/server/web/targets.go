package web

import (
	"net/http"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// showTargets lists the rows that match the filter or, given the parameter q, searches.
func (d *dashboard) showTargets(w http.ResponseWriter, r *http.Request) error {
	if text := strings.TrimSpace(r.FormValue("q")); text != "" {
		return d.renderSearch(w, r, text)
	}
	status, err := d.service.GetStatus(r.Context())
	if err != nil {
		return err
	}
	filter := parseTargetFilter(r)
	rows, err := readPage(r, func(request weirtype.PageRequest) (weirtype.Page[weirtype.Target], error) {
		return d.service.GetTargetPage(r.Context(), filter, request)
	})
	if err != nil {
		return err
	}
	isFiltered := filter != weirtype.TargetFilter{}
	// Of the filtered columns, only the target and the lease have an index.
	isIndexed := !isFiltered || filter.Target != "" || filter.Owner != "" || filter.Status == weirtype.StatusLeased
	return d.render(w, r, page{template: "targets", Title: "Targets", Section: "/targets", Now: status.Now, IsStatic: !isIndexed, Data: struct {
		Filter          weirtype.TargetFilter
		IsFiltered      bool
		Names           filterNames
		Kinds, Statuses []string
		Rows            paged[weirtype.Target]
		Rescan          rescanAction
	}{
		filter, isFiltered, getFilterNames(status), []string{weirtype.KindAnchor, weirtype.KindDigest},
		append(weirtype.ListStatuses(), weirtype.StatusBacklog), rows, newRescanAction(filter),
	}})
}

// renderSearch lists the hits. It shows the page of a single hit, and explains a text that has none.
func (d *dashboard) renderSearch(w http.ResponseWriter, r *http.Request, text string) error {
	hits, err := readForwardPage(r, func(hit weirtype.SearchHit) string { return hit.Target }, func(after string, limit int) ([]weirtype.SearchHit, error) {
		found, err := d.service.SearchTargets(r.Context(), weirtype.SearchRequest{Text: text, After: after, Limit: limit})
		return found.Hits, err
	})
	switch {
	case err != nil:
		return err
	case hits.First == "" && len(hits.Rows) == 0:
		return d.renderTarget(w, r, text)
	case hits.First == "" && len(hits.Rows) == 1:
		return d.renderTarget(w, r, hits.Rows[0].Target)
	}
	now, err := d.service.GetTime(r.Context())
	if err != nil {
		return err
	}
	return d.render(w, r, page{template: "search", Title: "Search", Section: "/targets", Now: now, Data: struct {
		Text string
		Hits paged[weirtype.SearchHit]
	}{text, hits}})
}

// filterNames are the options of a filter form's lists.
type filterNames struct{ Sources, Scanners []string }

func getFilterNames(status weirtype.Status) filterNames {
	return filterNames{weirtype.ConvertEach(status.Sources, func(s weirtype.SourceStatus) string { return s.Name }), status.Scanners}
}

// selectView is the data of the "select" template.
type selectView struct {
	Name, Label, Selected string
	Options               []string
}
