package web

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

// maxImageFindings bounds the findings on a target's page, which links to all of them.
const maxImageFindings = 10

// imageReports is the part of a target's page that comes from its reports.
type imageReports struct {
	// Images omits those that have no report.
	Images []weirtype.ImageSummary
	// Findings are the most severe of FindingCount.
	Findings     []weirtype.Finding
	FindingCount int
}

func (d *dashboard) readImageReports(ctx context.Context, explanation weirtype.Explanation) (reports imageReports, err error) {
	if !explanation.Found || explanation.Kind == weirtype.ExplainedRepository {
		return reports, nil
	}
	filter := weirtype.ImageFilter{Reference: explanation.Target}
	images, err := d.service.GetImageSummaries(ctx, filter)
	if isInvalid(err) {
		return reports, nil // a tag that is not resolved, or no longer exists
	}
	for _, image := range images {
		if len(image.Reports) > 0 {
			reports.Images = append(reports.Images, image)
		}
	}
	if err != nil || len(reports.Images) == 0 {
		return reports, err
	}
	findings, err := d.getImageFindings(ctx, weirtype.FindingFilter{ImageFilter: filter})
	reports.Findings, reports.FindingCount = findings.Items[:min(len(findings.Items), maxImageFindings)], len(findings.Items)
	return reports, err
}
