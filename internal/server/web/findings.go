package web

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// indexPage is one page of a search of the index. Gaps is nil except on the first page.
type indexPage[T any] struct {
	paged[T]
	Gaps *weirtype.IndexGaps
}

func readIndexPage[T any](r *http.Request, read func(weirtype.IndexPageRequest) (weirtype.IndexPage[T], error)) (p indexPage[T], err error) {
	p.paged, err = readCursorPage(r, func(after string) (rows []T, next string, err error) {
		afterID, err := parseID(after)
		if err != nil {
			return nil, "", err
		}
		result, err := read(weirtype.IndexPageRequest{After: afterID, Limit: pageSize})
		if p.Gaps = result.Gaps; result.Next != 0 {
			next = strconv.FormatInt(result.Next, 10)
		}
		return result.Items, next, err
	})
	return p, err
}

func parseImageFilter(r *http.Request) weirtype.ImageFilter {
	return weirtype.ImageFilter{
		Reference: r.FormValue("reference"), Repository: strings.TrimSpace(r.FormValue("repository")), Source: r.FormValue("source"), Scanner: r.FormValue("scanner"),
		Deployed: r.FormValue("deployed") != "",
	}
}

// findingsView is the data of the Findings page, which has either Advisories or Findings.
type findingsView struct {
	Filter     weirtype.FindingFilter
	Names      filterNames
	Severities []string
	// ExactSeverity is set by the links of an image's severity counts.
	ExactSeverity weirtype.Severity
	Advisories    *indexPage[weirtype.Advisory]
	Findings      *indexPage[weirtype.Finding]
}

// BuildAdvisoryLink returns the URL of an advisory's findings under the same filter.
func (v findingsView) BuildAdvisoryLink(id string) string {
	f, flagValues := v.Filter, map[bool]string{true: "yes"}
	return buildLink("/findings", "id", id, "repository", f.Repository, "source", f.Source, "scanner", f.Scanner, "severity", string(f.Severity),
		"fixable", flagValues[f.Fixable], "deployed", flagValues[f.Deployed])
}

// showFindings lists the advisories or, for one advisory or image, the findings.
func (d *dashboard) showFindings(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	status, err := d.service.GetStatus(ctx)
	if err != nil {
		return err
	}
	filter := weirtype.FindingFilter{
		ImageFilter: parseImageFilter(r), ID: strings.TrimSpace(r.FormValue("id")),
		Severity: weirtype.Severity(r.FormValue("severity")), Fixable: r.FormValue("fixable") != "",
	}
	view := findingsView{Filter: filter, Names: getFilterNames(status), ExactSeverity: weirtype.Severity(r.FormValue("exact_severity"))}
	for _, severity := range slices.Backward(weirtype.ListSeverities()) {
		view.Severities = append(view.Severities, string(severity))
	}
	switch {
	case status.ConfigVersion == 0:
		view.Advisories = &indexPage[weirtype.Advisory]{}
	case filter.Reference != "":
		result, err := d.getImageFindings(ctx, filter)
		if err != nil {
			return err
		}
		result.Items = slices.DeleteFunc(result.Items, func(f weirtype.Finding) bool { return view.ExactSeverity != "" && f.Severity != view.ExactSeverity })
		view.Findings = &indexPage[weirtype.Finding]{slicePage(r, result.Items), result.Gaps}
	case filter.ID != "":
		view.Findings = new(indexPage[weirtype.Finding])
		*view.Findings, err = readIndexPage(r, func(request weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Finding], error) {
			return d.service.GetFindingPage(ctx, filter, request)
		})
	default:
		view.Advisories = new(indexPage[weirtype.Advisory])
		*view.Advisories, err = readIndexPage(r, func(request weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Advisory], error) {
			return d.service.GetAdvisoryPage(ctx, filter, request)
		})
	}
	if err != nil {
		return err
	}
	return d.render(w, r, page{template: "findings", Title: "Findings", Section: "/findings", Now: status.Now, IsStatic: true, Data: view})
}

// getImageFindings returns all findings of filter.Reference, highest severity first.
func (d *dashboard) getImageFindings(ctx context.Context, filter weirtype.FindingFilter) (weirtype.IndexPage[weirtype.Finding], error) {
	result, err := d.service.GetFindingPage(ctx, filter, weirtype.IndexPageRequest{})
	slices.SortStableFunc(result.Items, func(a, b weirtype.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	return result, err
}

// listSeverityCounts returns a report's nonzero counts, highest severity first.
func listSeverityCounts(image weirtype.Image, report weirtype.ReportSummary) (counts []severityCount) {
	for _, severity := range slices.Backward(weirtype.ListSeverities()) {
		if count := report.SeverityCounts[severity]; count > 0 {
			link := newCountLink(int64(count), "/findings", "reference", image.Target, "source", image.Source, "scanner", report.Scanner, "exact_severity", string(severity))
			counts = append(counts, severityCount{severity, link})
		}
	}
	return counts
}

type severityCount struct {
	Severity weirtype.Severity
	countLink
}

func getSeverityClass(severity weirtype.Severity) string {
	switch severity {
	case weirtype.SeverityCritical:
		return "bad critical"
	case weirtype.SeverityHigh:
		return "bad"
	case weirtype.SeverityMedium:
		return "warn"
	}
	return "idle"
}
