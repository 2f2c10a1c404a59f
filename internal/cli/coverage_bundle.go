package cli

import (
	"context"
	"io"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/atomicfile"
	"github.com/weirq/weir/internal/service"
)

// writeCoverageBundle writes the bundle to path, or to stdout if path is "-", and prints its result.
func (a *app) writeCoverageBundle(ctx context.Context, backend service.Backend, path string, filter weirtype.CoverageFilter) (err error) {
	var summary weirtype.BundleSummary
	writeBundle := func(output io.Writer) (err error) {
		summary, err = backend.WriteCoverageBundle(ctx, output, filter)
		return err
	}
	printer := a.out
	if path == "-" {
		printer, path, err = a.err, "stdout", writeBundle(a.out)
	} else {
		err = atomicfile.WritePrivate(path, writeBundle) // a report can contain a secret
	}
	if err != nil {
		return getCoverageError(summary.CoverageCounts, err)
	}
	if a.json {
		return getCoverageError(summary.CoverageCounts, printer.JSON(summary))
	}

	printer.Linef("Wrote %s and %s to %s.", humanize.Count(summary.Total(), "line", "lines"), humanize.Count(summary.ReportCount, "report", "reports"), path)
	for _, reason := range weirtype.ListGapReasons() {
		if gapCount := summary.OpenGapsByReason[reason]; gapCount > 0 {
			printer.Linef("%s (%s): see coverage.csv in the bundle", reason, humanize.Number(gapCount))
		}
	}
	printCoverageResult(printer, summary.CoverageCounts, false)
	return getCoverageError(summary.CoverageCounts, printer.Err())
}
