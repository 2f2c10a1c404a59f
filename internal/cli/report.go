package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

func newReportCommand(a *app) *cobra.Command {
	var filter weirtype.ReportFilter
	cmd := &cobra.Command{
		Use:   "report REF",
		Short: "Write an image's stored report to stdout",
		Long: `Write the report of REF's last successful scan to stdout, byte for byte. REF is a tag, an image
or index digest with its repository, an external source's target, or a report's SHA-256. If
several reports match, the choices are listed and the exit status is 2. With --json, each
matching scan is described instead.`,
		Example: `  weir report registry.example.com/team/app:1.4 --scanner syft > sbom.json
  weir report nginx:1.27 --image-platform linux/arm64 --as-of 2026-12-31`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			filter.Reference = args[0]
			var reports []weirtype.ImageReport
			for report, err := range backend.ListReports(cmd.Context(), filter) {
				if err == nil && a.json {
					err = a.out.JSON(report)
				}
				if err != nil {
					return err
				}
				reports = append(reports, report)
			}
			switch {
			case len(reports) > 0 && a.json:
				return nil
			case len(reports) == 0 && weirtype.CheckReportSHA256(filter.Reference) == nil:
				return backend.CopyReport(cmd.Context(), a.out, filter.Reference)
			}
			sha256, err := a.selectReport(cmd, filter, reports)
			if err != nil {
				return err
			}
			return backend.CopyReport(cmd.Context(), a.out, sha256)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Scanner, "scanner", "", "the report of the scanner with this `name`")
	flags.StringVar(&filter.Source, "source", "", "the report of the source with this `name`")
	flags.StringVar(&filter.ImagePlatform, "image-platform", "", "the report of this `platform`, such as linux/arm64")
	flags.Func("as-of", "use the tags and results of this `time`: RFC 3339, or a date for 00:00 UTC", func(text string) (err error) {
		filter.AsOf, err = weirtype.ParseTime(text)
		return err
	})
	return cmd
}

// selectReport returns the SHA-256 that all of reports have.
func (a *app) selectReport(cmd *cobra.Command, filter weirtype.ReportFilter, reports []weirtype.ImageReport) (string, error) {
	if len(reports) == 0 {
		return "", fmt.Errorf("no successful scan matches; expected a tag or digest that has been scanned. See `%s`", a.formatCommand(cmd, "explain %s", humanize.QuoteOperand(filter.Reference)))
	}
	first := reports[0]
	if slices.ContainsFunc(reports[1:], func(other weirtype.ImageReport) bool { return other.SHA256 != first.SHA256 || other.SHA256 == "" }) {
		for _, report := range reports {
			a.err.Linef("  %s", a.formatCommand(cmd, "%s", formatReportChoice(report, filter.AsOf)))
		}
		return "", usagef("%d reports match; select one with --scanner, --image-platform or --source, as above", len(reports))
	}
	if first.SHA256 != "" {
		return first.SHA256, nil
	}
	message := "the last scan stored no report"
	if first.Output != nil {
		message += fmt.Sprintf("; its worker saved the output as %q", *first.Output)
	}
	return "", errors.New(message + ". To scan again: " + a.formatCommand(cmd, "rescan --source %s --scanner %s %s", first.Source, first.Scanner, humanize.QuoteOperand(first.Target)))
}

func formatReportChoice(report weirtype.ImageReport, asOf time.Time) string {
	words := []string{"report --scanner", report.Scanner, "--source", report.Source}
	if report.ImagePlatform != "" {
		words = append(words, "--image-platform", humanize.QuoteArgument(report.ImagePlatform))
	}
	if !asOf.IsZero() {
		words = append(words, "--as-of", asOf.Format(time.RFC3339Nano))
	}
	return strings.Join(append(words, humanize.QuoteOperand(report.Target)), " ")
}
