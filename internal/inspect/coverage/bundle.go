package coverage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/csvexport"
	"github.com/weirq/weir/internal/core/finding/parser"
	reportstore "github.com/weirq/weir/internal/core/report"
)

// bundleManifest is the file bundle.json.
type bundleManifest struct {
	CreatedAt time.Time    `json:"created_at"`
	Filters   bundleFilter `json:"filters"`
	// IsComplete is true if `weir coverage` exits 0.
	IsComplete bool `json:"complete"`
	weirtype.BundleSummary
	Tools []bundleTool `json:"tools"`
}

type bundleFilter struct {
	References        []string             `json:"references,omitempty"`
	Source            string               `json:"source,omitempty"`
	Query             string               `json:"query,omitempty"`
	Scanner           string               `json:"scanner,omitempty"`
	Deployed          bool                 `json:"deployed,omitempty"`
	Cluster           string               `json:"cluster,omitempty"`
	MaxAge            string               `json:"max_age,omitempty"`
	AsOf              time.Time            `json:"as_of,omitzero"`
	RequireReport     bool                 `json:"require_report"`
	IncludeSuperseded bool                 `json:"include_superseded,omitempty"`
	Allow             []weirtype.GapReason `json:"allow,omitempty"`
	TokenScope        weirtype.Scope       `json:"token_scope,omitzero"`
}

// bundleTool is a tool that wrote a scanner's reports.
type bundleTool struct {
	Scanner string `json:"scanner"`
	parser.Tool
}

// bundledReport is a report's path in the bundle and the tool that wrote it.
type bundledReport struct {
	// path is empty if the report is missing or altered.
	path string
	tool parser.Tool
}

// bundler writes one bundle.
type bundler struct {
	*report
	archive  *reportstore.Archive
	zip      *checksumZip
	manifest bundleManifest
	reports  map[string]bundledReport
	// reportSpool holds one report, which enters the ZIP only after it is verified.
	reportSpool *os.File
}

// WriteBundle streams a ZIP file with the report's lines (coverage.csv), each line's stored
// report (reports/SHA256), bundle.json and SHA256SUMS. It implies filter.RequireReport, and
// verifies each report: one that is missing or altered is left out and makes its lines gaps.
// After an error, output is not a valid ZIP file.
func WriteBundle(
	ctx context.Context, output io.Writer, pool *pgxpool.Pool, archive *reportstore.Archive, filter weirtype.CoverageFilter, access weirtype.Scope,
) (weirtype.BundleSummary, error) {
	if len(filter.Gaps) > 0 || filter.After != "" {
		return weirtype.BundleSummary{}, weirtype.Invalidf("a bundle has every line, so gaps and after must be empty")
	}
	filter.RequireReport = true
	r, err := startReport(ctx, pool, filter, access)
	if err != nil {
		return weirtype.BundleSummary{}, err
	}
	b := &bundler{
		report: r, archive: archive, zip: newChecksumZip(output, r.startedAt), reports: map[string]bundledReport{},
		manifest: bundleManifest{CreatedAt: r.startedAt.UTC(), Filters: newBundleFilter(filter, access), Tools: []bundleTool{}},
	}
	b.manifest.OpenGapsByReason = map[weirtype.GapReason]int64{}
	if err := b.writeFiles(ctx); err != nil {
		return weirtype.BundleSummary{}, fmt.Errorf("write the bundle: %w", err)
	}
	return b.manifest.BundleSummary, nil
}

func newBundleFilter(f weirtype.CoverageFilter, access weirtype.Scope) bundleFilter {
	filter := bundleFilter{
		References: f.References, Source: f.Source, Query: f.Query, Scanner: f.Scanner, Deployed: f.IsDeployed(), Cluster: f.Cluster, AsOf: f.AsOf.UTC(),
		RequireReport: f.RequireReport, IncludeSuperseded: f.IncludeSuperseded, Allow: f.Allow, TokenScope: access,
	}
	const day = 24 * time.Hour
	if f.MaxAge%day != 0 {
		filter.MaxAge = f.MaxAge.String()
	} else if f.MaxAge > 0 {
		filter.MaxAge = fmt.Sprintf("%dd", f.MaxAge/day)
	}
	return filter
}

func (b *bundler) writeFiles(ctx context.Context) error {
	// A ZIP stream has one open entry, so the lines wait in a file while the reports are written.
	lineSpool, err := createSpool()
	if err != nil {
		return err
	}
	defer lineSpool.Close()
	if b.reportSpool, err = createSpool(); err != nil {
		return err
	}
	defer b.reportSpool.Close()

	if err := b.writeLines(ctx, lineSpool); err != nil {
		return err
	}
	if _, err := lineSpool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := b.zip.addFile("coverage.csv", lineSpool); err != nil {
		return err
	}
	b.manifest.IsComplete = b.manifest.CoverageCounts.IsComplete()
	slices.SortFunc(b.manifest.Tools, func(x, y bundleTool) int {
		return cmp.Or(strings.Compare(x.Scanner, y.Scanner), strings.Compare(x.Name, y.Name), strings.Compare(x.Version, y.Version))
	})
	if err := b.zip.addManifest("bundle.json", b.manifest); err != nil {
		return err
	}
	return b.zip.finish(b.manifest.BundleSummary)
}

// createSpool returns a temporary file that has no name, so a crash leaves no copy.
func createSpool() (*os.File, error) {
	file, err := os.CreateTemp("", "weir-bundle-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// writeLines writes the lines to csvOutput, and their reports to the ZIP file.
func (b *bundler) writeLines(ctx context.Context, csvOutput io.Writer) error {
	csv := csvexport.NewCoverageWriter(csvOutput, "report_file", "tool_name", "tool_version")
	for line, err := range b.listLines(ctx) {
		if err != nil {
			return err
		}
		var bundled bundledReport
		if line.ReportSHA256 != "" {
			if bundled, err = b.addReportOnce(ctx, line.ReportSHA256); err != nil {
				return err
			}
			b.applyIntegrity(&line, bundled.path != "")
		}
		if tool := (bundleTool{line.Scanner, bundled.tool}); tool.Name != "" && !slices.Contains(b.manifest.Tools, tool) {
			b.manifest.Tools = append(b.manifest.Tools, tool)
		}
		if b.manifest.AddLine(line); line.Gap != nil && !line.Allowed {
			b.manifest.OpenGapsByReason[*line.Gap]++
		}
		if err := csv.AddExtended(line, bundled.path, bundled.tool.Name, bundled.tool.Version); err != nil {
			return err
		}
	}
	return csv.Flush()
}

// applyIntegrity reclassifies line by isIntact, which is newer than reports.damaged_at.
func (b *bundler) applyIntegrity(line *weirtype.CoverageLine, isIntact bool) {
	switch {
	case isIntact && line.Gap != nil && *line.Gap == weirtype.GapReportDamaged:
		line.Gap, line.Detail, line.Allowed, line.ExceptionReason, line.ExceptionExpires = nil, "", false, "", ""
	case !isIntact && (line.Gap == nil || line.Allowed):
		line.Gap, line.Detail = new(weirtype.GapReportDamaged), describeDamage(line.ReportSHA256)
		b.applyAllowances(line)
	}
}

func (b *bundler) addReportOnce(ctx context.Context, sha256 string) (bundledReport, error) {
	bundled, isKnown := b.reports[sha256]
	if isKnown {
		return bundled, nil
	}
	bundled, err := b.addReport(ctx, sha256)
	if errors.Is(err, weirtype.ErrReportDamaged) || errors.Is(err, weirtype.ErrReportNotFound) {
		err = nil
	}
	b.reports[sha256] = bundled
	return bundled, err
}

func (b *bundler) addReport(ctx context.Context, sha256 string) (bundledReport, error) {
	stored, err := b.archive.Find(ctx, sha256)
	if err != nil {
		return bundledReport{}, err
	}
	if err := b.archive.Copy(ctx, io.NewOffsetWriter(b.reportSpool, 0), stored); err != nil {
		return bundledReport{}, err
	}
	// The tool is read from the bundled bytes, since no node may have indexed them. A
	// report in another format states no tool.
	contents, _ := parser.Parse(io.NewSectionReader(b.reportSpool, 0, stored.Size))
	bundled := bundledReport{path: "reports/" + sha256, tool: contents.Tool}
	b.manifest.ReportCount++
	return bundled, b.zip.addFile(bundled.path, io.NewSectionReader(b.reportSpool, 0, stored.Size))
}
