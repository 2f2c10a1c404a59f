package cli

import (
	"cmp"
	"errors"
	"iter"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/csvexport"
	"github.com/weirq/weir/internal/cli/output"
)

func newCoverageCommand(a *app) *cobra.Command {
	var (
		filter                   weirtype.CoverageFilter
		allow                    []string
		maxAge, asOf, bundlePath string
		asCSV, gapsOnly          bool
	)
	cmd := &cobra.Command{
		Use:   "coverage [REF|PATTERN...]",
		Short: "Prove that every current image is scanned, or show the gaps",
		Long: `Check every current tag, image platform and scanner, every pinned digest and every external
target. A query or repository that could not be listed is a gap, and so is a REF or PATTERN that
matches nothing. In a PATTERN, * and ? match within one path component, and ** across several.

The default output is a summary, with the gaps by reason and their remedies. --json and --csv give
every line: when it was scanned, where the report is and its checksum, or the reason for the gap.

The exit status is 1 if there is a gap that neither --allow nor an exception in the config allows.
What the source's settings exclude is a gap too, with the reason "filtered".`,
		Example: `  weir coverage
  weir coverage 'registry.example.com/payments/*' --max-age 7d --bundle audit.zip
  weir coverage --as-of 2027-01-01 --require-report
  weir coverage --allow filtered,retired --csv > coverage.csv
  weir coverage --source internal --gaps --json | jq -r '[.gap, .repository, .tag] | @tsv'`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			filter.References = args
			for _, reason := range allow {
				filter.Allow = append(filter.Allow, weirtype.GapReason(reason))
			}
			if cmd.Flags().Changed("max-age") {
				if filter.MaxAge, err = config.ParseDuration(maxAge); err != nil || filter.MaxAge <= 0 {
					return usagef("--max-age must be a positive duration such as 36h or 7d, got %q", maxAge)
				}
			}
			if cmd.Flags().Changed("as-of") {
				if filter.AsOf, err = weirtype.ParseTime(asOf); err != nil {
					return usagef("--as-of: %v", err)
				}
			}
			if err := filter.Validate(); err != nil {
				return usageError{err}
			}
			if asCSV && a.json && cmd.Flags().Changed("json") {
				return usagef("choose one of --csv and --json")
			}
			switch isBundle := cmd.Flags().Changed("bundle"); {
			case isBundle && bundlePath == "":
				return usagef("--bundle needs a file name, such as audit.zip")
			case isBundle && (asCSV || gapsOnly):
				return usagef("--bundle contains every line as CSV, so it takes neither --csv nor --gaps")
			case bundlePath == "-" && a.out.IsTerminal():
				return usagef("--bundle - writes a ZIP file to stdout; redirect it, or give a file name")
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			if bundlePath != "" {
				return a.writeCoverageBundle(cmd.Context(), backend, bundlePath, filter)
			}

			if !asCSV && !a.json {
				summary, err := backend.GetCoverageSummary(cmd.Context(), filter)
				if err == nil {
					err = printCoverageSummary(a.out, summary)
				}
				return getCoverageError(summary.CoverageCounts, err)
			}
			var writer coverageWriter = output.NewList[weirtype.CoverageLine](a.out, true, nil, nil)
			if asCSV {
				writer = csvexport.NewCoverageWriter(a.out)
			}
			if gapsOnly {
				filter.Gaps = weirtype.ListGapReasons()
			}
			counts, err := a.writeCoverageLines(backend.ListCoverage(cmd.Context(), filter), writer)
			if err == nil {
				printCoverageResult(a.err, counts, gapsOnly)
			}
			return getCoverageError(counts, err)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Source, "source", "", "only the source with this `name`")
	flags.StringVar(&filter.Query, "query", "", "only what is attributed to this exact `query`")
	flags.StringVar(&filter.Scanner, "scanner", "", "only the scanner with this `name`")
	flags.BoolVar(&filter.Deployed, "deployed", false, "only the images that run in a cluster, with their workloads")
	flags.StringVar(&filter.Cluster, "cluster", "", "only the images that run in the cluster with this `name`")
	flags.StringVar(&maxAge, "max-age", "", "a scan older than this `age`, such as 7d, is stale (default: the source's rescan_interval)")
	flags.StringVar(&asOf, "as-of", "", "report the tags, pins, scans and reports of this past `time`: RFC 3339, or a date for 00:00 UTC")
	flags.BoolVar(&filter.RequireReport, "require-report", false, "a scan without a stored report is a gap")
	flags.StringVar(&bundlePath, "bundle", "", "write the CSV, each report and their checksums to this ZIP `file` (- for stdout); implies --require-report")
	flags.StringSliceVar(&allow, "allow", nil, "`reasons` whose gaps are still reported but do not make the exit status 1")
	flags.BoolVar(&filter.IncludeSuperseded, "include-superseded", false, "also check digests that no tag or pin refers to any more")
	flags.BoolVar(&asCSV, "csv", false, "print every line as CSV")
	flags.BoolVar(&gapsOnly, "gaps", false, "with --json or --csv, print only the gaps")
	return cmd
}

// getCoverageError returns the command's result. An empty report has a gap of its own.
func getCoverageError(counts weirtype.CoverageCounts, err error) error {
	// A reader that closed the pipe has not seen the whole report, so the exit status is 1.
	if errors.Is(err, output.ErrClosed) || err == nil && counts.Gaps > 0 {
		return errReported
	}
	return err
}

// coverageWriter writes lines as JSON or as CSV.
type coverageWriter interface {
	Add(weirtype.CoverageLine) error
	Flush() error
}

func (a *app) writeCoverageLines(lines iter.Seq2[weirtype.CoverageLine, error], writer coverageWriter) (counts weirtype.CoverageCounts, err error) {
	progress := output.NewProgress(a.err, "lines written", 0)
	defer progress.Close()
	showProgress := !a.out.IsTerminal()
	for line, err := range lines {
		if err == nil {
			err = writer.Add(line)
		}
		if err != nil {
			return counts, cmp.Or(err, writer.Flush())
		}
		if counts.AddLine(line); showProgress {
			progress.Set(counts.Total())
		}
	}
	return counts, writer.Flush()
}
