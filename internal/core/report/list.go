package report

import (
	"context"
	"fmt"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/queries"
)

// List returns each scanner's last successful scan of the images that filter selects.
func (a *Archive) List(ctx context.Context, filter weirtype.ReportFilter) ([]weirtype.ImageReport, error) {
	reference, err := ref.Opaque(filter.Reference)
	if err != nil {
		return nil, weirtype.Invalidf("%v", err)
	}
	params := queries.ListImageScansParams{Reference: reference, AsOf: filter.AsOf}
	if parsed, err := ref.Parse(reference); err == nil {
		params.Repository, params.Tag, params.Digest = parsed.Name(), parsed.Tag(), parsed.Digest()
	}
	rows, err := queries.New(a.pool).ListImageScans(ctx, params)
	if err != nil {
		return nil, fmt.Errorf("list the scans of %s: %w", reference, err)
	}
	var reports []weirtype.ImageReport
	for _, row := range rows {
		// linux/arm64 also selects linux/arm64/v8.
		matchesPlatform := filter.ImagePlatform == "" || strings.HasPrefix(row.ImagePlatform+"/", strings.ToLower(filter.ImagePlatform)+"/")
		if !matchesPlatform || (filter.Source != "" && row.Source != filter.Source) || (filter.Scanner != "" && row.Scanner != filter.Scanner) {
			continue
		}
		output, _ := weirtype.ParseOutput([]byte(row.Result))
		reports = append(reports, weirtype.ImageReport{
			SHA256: row.Sha256, Size: row.Size, Target: row.Target, Source: row.Source, Scanner: row.Scanner,
			ImagePlatform: row.ImagePlatform, ScannedAt: row.ScannedAt.UTC(), DeliveredBy: row.DeliveredBy, Output: output,
		})
	}
	return reports, nil
}

// FindInScope is [Archive.Find] for the reports that a result within scope refers to.
func (a *Archive) FindInScope(ctx context.Context, hash string, scope weirtype.Scope) (Report, error) {
	report, err := a.Find(ctx, hash)
	if err != nil || !scope.IsLimited() {
		return report, err
	}
	isInScope, err := queries.New(a.pool).IsReportInScope(ctx, report.ID, scope.Scanners, scope.Sources)
	if err != nil {
		return Report{}, fmt.Errorf("check the token's scope: %w", err)
	}
	if !isInScope {
		return Report{}, weirtype.Forbiddenf("the report's scanner or source is outside the token's scope")
	}
	return report, nil
}
