package web

import (
	"net/http"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

// summary is the top part of the overview and of each source's page.
type summary struct {
	Problems         problems
	Anchors, Digests weirtype.Counts
	Activity         activity
	// Source is empty on the overview.
	Source   string
	Coverage coverageView
	Now      time.Time
}

// Count returns the number of rows with a status, or in the backlog. An empty kind counts both kinds.
func (s summary) Count(status, kind string) countLink {
	counts := s.Anchors.Plus(s.Digests)
	switch kind {
	case weirtype.KindAnchor:
		counts = s.Anchors
	case weirtype.KindDigest:
		counts = s.Digests
	}
	link := countLink{counts.Backlog(), buildFilterLink("/targets", weirtype.TargetFilter{Source: s.Source, Kind: kind, Status: status})}
	if status != weirtype.StatusBacklog {
		link.Count = counts.Of(status)
	}
	return link
}

// At returns t for the "time" template.
func (s summary) At(t time.Time) timestampView { return timestampView{t: t, now: s.Now} }

// readSummary aggregates sources. name is that of the only one, or empty for all.
func (d *dashboard) readSummary(r *http.Request, status weirtype.Status, name string, sources []weirtype.SourceStatus) (summary, error) {
	var err error
	s := summary{Problems: selectProblems(status, name), Source: name, Now: status.Now}
	if s.Coverage.summary, err = d.service.GetCachedCoverageSummary(r.Context()); err != nil {
		return summary{}, err
	}
	for _, source := range sources {
		s.Anchors, s.Digests = s.Anchors.Plus(source.Anchors), s.Digests.Plus(source.Digests)
	}
	s.Activity, err = d.readActivity(r, name, status.Now)
	return s, err
}

func (d *dashboard) showOverview(w http.ResponseWriter, r *http.Request) error {
	status, err := d.service.GetStatus(r.Context())
	if err != nil {
		return err
	}
	total, err := d.readSummary(r, status, "", status.Sources)
	if err != nil {
		return err
	}
	storage, err := d.service.GetStorage(r.Context())
	if err != nil {
		return err
	}
	return d.render(w, r, page{template: "overview", Title: "Overview", Section: "/", Now: status.Now, Data: struct {
		Status  weirtype.Status
		Summary summary
		Sources paged[weirtype.SourceStatus]
		Storage string
	}{status, total, slicePage(r, status.Sources), humanize.DescribeStorage(storage)}})
}
