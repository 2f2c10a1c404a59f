package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/csvexport"
)

// Besides a gap reason, the parameter "show" takes these values. Empty selects every gap.
const (
	showAllLines     = "all"
	showCoveredLines = "covered"
)

// coverageForm is the filter of the Coverage page and its downloads.
type coverageForm struct{ Reference, Source, Scanner, Query, MaxAge, AsOf, RequireReport, Show string }

func parseCoverageForm(r *http.Request) coverageForm {
	return coverageForm{
		Reference: strings.TrimSpace(r.FormValue("reference")), Source: r.FormValue("source"), Scanner: r.FormValue("scanner"),
		Query: r.FormValue("query"), Show: r.FormValue("show"),
		MaxAge: strings.TrimSpace(r.FormValue("max_age")), AsOf: strings.TrimSpace(r.FormValue("as_of")), RequireReport: r.FormValue("require_report"),
	}
}

// BuildLink returns path with this filter, and show instead of f.Show.
func (f coverageForm) BuildLink(path, show string) string {
	return buildLink(path, "reference", f.Reference, "source", f.Source, "scanner", f.Scanner, "query", f.Query,
		"max_age", f.MaxAge, "as_of", f.AsOf, "require_report", f.RequireReport, "show", show)
}

// toFilter returns the filter without f.Show.
func (f coverageForm) toFilter() (filter weirtype.CoverageFilter, err error) {
	filter = weirtype.CoverageFilter{Source: f.Source, Scanner: f.Scanner, Query: f.Query, RequireReport: f.RequireReport != ""}
	if f.Reference != "" {
		filter.References = []string{f.Reference}
	}
	if f.MaxAge != "" {
		if filter.MaxAge, err = config.ParseDuration(f.MaxAge); err != nil || filter.MaxAge == 0 {
			return filter, weirtype.Invalidf("the maximum age must be a positive duration such as 36h or 7d, got %.80q", f.MaxAge)
		}
	}
	if f.AsOf != "" {
		filter.AsOf, err = weirtype.ParseTime(f.AsOf)
	}
	return filter, err
}

// visitCoverageLines calls visit for each line of form after the cursor, until it returns false.
func (d *dashboard) visitCoverageLines(ctx context.Context, form coverageForm, after string, visit func(weirtype.CoverageLine) bool) error {
	filter, err := form.toFilter()
	if err != nil {
		return err
	}
	filter.After = after
	switch form.Show {
	case showAllLines, showCoveredLines:
	case "":
		filter.Gaps = weirtype.ListGapReasons()
	default:
		filter.Gaps = []weirtype.GapReason{weirtype.GapReason(form.Show)}
	}
	for line, err := range d.service.ListCoverage(ctx, filter) {
		if err != nil {
			return err
		}
		if (form.Show != showCoveredLines || line.Gap == nil) && !visit(line) {
			break
		}
	}
	return nil
}

func (d *dashboard) showCoverage(w http.ResponseWriter, r *http.Request) error {
	ctx, form := r.Context(), parseCoverageForm(r)
	status, err := d.service.GetStatus(ctx)
	if err != nil {
		return err
	}
	lines, err := readForwardPage(r, weirtype.CoverageLine.Cursor, func(after string, limit int) (lines []weirtype.CoverageLine, err error) {
		err = d.visitCoverageLines(ctx, form, after, func(line weirtype.CoverageLine) bool {
			lines = append(lines, line)
			return len(lines) < limit
		})
		return lines, err
	})
	if err != nil && !errors.Is(err, weirtype.ErrNotPublished) {
		return err
	}
	figure, err := d.getCoverageFigure(ctx, form)
	if err != nil {
		return err
	}
	showOptions := []string{showAllLines, showCoveredLines}
	for _, reason := range weirtype.ListGapReasons() {
		showOptions = append(showOptions, string(reason))
	}
	return d.render(w, r, page{template: "coverage", Title: "Coverage", Section: "/coverage", Now: status.Now, IsStatic: true, Data: struct {
		Form        coverageForm
		Names       filterNames
		ShowOptions []string
		Figure      coverageFigure
		Lines       paged[weirtype.CoverageLine]
	}{form, getFilterNames(status), showOptions, figure, lines}})
}

// getCoverageFigure uses the cached summary, unless form has a filter that it is not grouped by.
func (d *dashboard) getCoverageFigure(ctx context.Context, form coverageForm) (coverageFigure, error) {
	if form == (coverageForm{Source: form.Source, Scanner: form.Scanner, Show: form.Show}) {
		summary, err := d.service.GetCachedCoverageSummary(ctx)
		return coverageView{summary}.Select(form.Source, form.Scanner), err
	}
	filter, err := form.toFilter()
	if err != nil {
		return coverageFigure{}, err
	}
	summary, err := d.service.GetCoverageSummary(ctx, filter)
	return coverageFigure{CoverageCounts: summary.CoverageCounts, ComputedAt: summary.ComputedAt, Reasons: summary.Reasons}, err
}

// downloadCoverage streams the lines of the Coverage page as CSV.
func (d *dashboard) downloadCoverage(w http.ResponseWriter, r *http.Request) error {
	file, hasLines := csvexport.NewCoverageWriter(w), false
	err := d.visitCoverageLines(r.Context(), parseCoverageForm(r), "", func(line weirtype.CoverageLine) bool {
		if !hasLines {
			setAttachmentHeaders(w, "coverage.csv", "text/csv; charset=utf-8")
			hasLines = true
		}
		return file.Add(line) == nil // Flush returns the error
	})
	switch {
	case !hasLines && err != nil:
		return err
	case !hasLines:
		return newRequestError(http.StatusNotFound, "no coverage line matches the filter")
	}
	if err := errors.Join(err, file.Flush()); err != nil {
		d.abortResponse(r, err)
	}
	return nil
}

// coverageView gives the templates the figures of `weir coverage`.
type coverageView struct {
	// summary is nil while the first one is being computed.
	summary *weirtype.CoverageSummary
}

// coverageFigure is the result of `weir coverage` with one filter.
type coverageFigure struct {
	weirtype.CoverageCounts
	// ComputedAt is zero while the summary is being computed.
	ComputedAt time.Time
	Reasons    []weirtype.GapSummary
	// URL is the Coverage page with the same filter.
	URL string
}

// IsCached reports whether the figure was computed for an earlier request than the one at now.
func (f coverageFigure) IsCached(now time.Time) bool { return now.Sub(f.ComputedAt) >= time.Second }

// Select returns the figure for --source and --scanner. An empty name is no filter.
func (v coverageView) Select(source, scanner string) (figure coverageFigure) {
	figure.URL = buildLink("/coverage", "source", source, "scanner", scanner)
	if v.summary == nil {
		return figure
	}
	figure.ComputedAt = v.summary.ComputedAt
	gapCounts := map[weirtype.GapReason]int64{}
	for _, group := range v.summary.Groups {
		// A gap in a listing has no scanner, and applies to each.
		if (source == "" || group.Source == source) && (scanner == "" || group.Scanner == "" || group.Scanner == scanner) {
			figure.Add(group.CoverageCounts)
			for reason, count := range group.GapsByReason {
				gapCounts[reason] += count
			}
		}
	}
	for _, gap := range v.summary.Reasons {
		isListed := slices.ContainsFunc(figure.Reasons, func(listed weirtype.GapSummary) bool { return listed.Reason == gap.Reason })
		gap.HasException = false // gapCounts has the open and the allowed gaps together
		if gap.Count = gapCounts[gap.Reason]; gap.Count > 0 && !isListed {
			figure.Reasons = append(figure.Reasons, gap)
		}
	}
	return figure
}
