package web

import (
	"net/http"
	"slices"

	"github.com/weirq/weir/client/weirtype"
)

func (d *dashboard) showSource(w http.ResponseWriter, r *http.Request) error {
	status, err := d.service.GetStatus(r.Context())
	if err != nil {
		return err
	}
	name := r.PathValue("name")
	i := slices.IndexFunc(status.Sources, func(s weirtype.SourceStatus) bool { return s.Name == name })
	if i < 0 {
		return newRequestError(http.StatusNotFound, "there is no source %.80q", name)
	}
	source := status.Sources[i]
	total, err := d.readSummary(r, status, name, []weirtype.SourceStatus{source})
	if err != nil {
		return err
	}
	return d.render(w, r, page{template: "source", Title: name, Section: "/", Now: status.Now, Data: struct {
		Source  weirtype.SourceStatus
		Summary summary
		Queries paged[weirtype.QueryState]
	}{source, total, slicePage(r, source.Queries)}})
}

func (d *dashboard) pauseSource(w http.ResponseWriter, r *http.Request) error {
	source, err := d.service.PauseSource(r.Context(), r.PathValue("name"))
	if err == nil {
		http.Redirect(w, r, "/sources/"+source.Name, http.StatusSeeOther)
	}
	return err
}

func (d *dashboard) resumeSource(w http.ResponseWriter, r *http.Request) error {
	source, err := d.service.ResumeSource(r.Context(), r.PathValue("name"))
	if err == nil {
		http.Redirect(w, r, "/sources/"+source.Name, http.StatusSeeOther)
	}
	return err
}
