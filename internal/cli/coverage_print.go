package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
)

// printCoverageSummary writes the totals, the gaps by reason and the result.
func printCoverageSummary(p *output.Printer, summary weirtype.CoverageSummary) error {
	formatTime := func(t *time.Time) string {
		if t == nil {
			return ""
		}
		return humanize.Time(*t)
	}
	if !summary.AsOf.IsZero() {
		p.Linef("As of %s.", summary.AsOf.UTC().Format(time.RFC3339Nano))
		p.Linef("")
	}
	table := output.NewTable(p, "SOURCE", "SCANNER", "COVERED", "GAPS", "ALLOWED", "OLDEST SCAN", "OLDEST LISTING")
	for _, g := range summary.Groups {
		// Flush returns the first error.
		_ = table.Row(g.Source, cmp.Or(g.Scanner, "(listings)"), humanize.Number(g.Covered), humanize.Number(g.Gaps), humanize.Number(g.Allowed),
			formatTime(g.OldestScan), formatTime(g.OldestListing))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if len(summary.Groups) > 0 {
		p.Linef("")
	}
	for _, gaps := range summary.Reasons {
		printGapSummary(p, gaps)
		p.Linef("")
	}
	if summary.ExcludedRepositories > 0 {
		p.Linef("Note: exclude_repositories omits %s.", humanize.Count(summary.ExcludedRepositories, "repository", "repositories"))
	}
	printCoverageResult(p, summary.CoverageCounts, false)
	return p.Err()
}

func printGapSummary(p *output.Printer, gaps weirtype.GapSummary) {
	switch count := humanize.Number(gaps.Count); {
	case gaps.HasException:
		p.Linef("%s (%s, allowed by an exception): %s", gaps.Reason, count, gaps.Meaning)
	case gaps.Allowed:
		p.Linef("%s (%s, allowed): %s", gaps.Reason, count, gaps.Meaning)
		return
	default:
		p.Linef("%s (%s): %s", gaps.Reason, count, gaps.Meaning)
	}
	for _, line := range gaps.Examples {
		if label := getCoverageLabel(line); gaps.HasException {
			p.Linef("  %s: %s (until %s)", label, line.ExceptionReason, line.ExceptionExpires)
		} else if label != "" {
			p.Linef("  %s: %s", label, line.Detail)
		}
	}
	if omittedCount := gaps.Count - int64(len(gaps.Examples)); omittedCount > 0 {
		p.Linef("  and %s more; --json and --csv list them all", humanize.Number(omittedCount))
	}
	if gaps.Remedy != "" {
		p.Linef("  To do: %s.", gaps.Remedy)
	}
}

func getCoverageLabel(line weirtype.CoverageLine) string {
	switch line.Kind {
	case weirtype.LineNothing:
		return line.Target
	case weirtype.LineCluster:
		return "cluster " + line.Target
	case weirtype.LineQuery:
		return fmt.Sprintf("query %q of %s", line.Query, line.Source)
	}
	label := strings.Join(slices.DeleteFunc([]string{line.Name(), line.ImagePlatform, line.Scanner}, func(s string) bool { return s == "" }), " ")
	switch count := len(line.Workloads); count {
	case 0:
		return label
	case 1:
		return fmt.Sprintf("%s in %s", label, line.Workloads[0])
	default:
		return fmt.Sprintf("%s in %s and %s more", label, line.Workloads[0], humanize.Number(count-1))
	}
}

// printCoverageResult writes the notes about covered lines, and the result in one
// sentence. With gapsOnly, counts has no covered lines.
func printCoverageResult(p *output.Printer, counts weirtype.CoverageCounts, gapsOnly bool) {
	printNote := func(lineCount int64, text string) {
		if lineCount > 0 {
			p.Linef("Note: %s %s", humanize.Count(lineCount, "covered line has", "covered lines have"), text)
		}
	}
	printNote(counts.NoReport, "no saved report. --require-report makes that a gap.")
	printNote(counts.EmptyReport, "an empty report. Check the scanner's command.")
	printNote(counts.PlatformUnverified, "an unverified platform: no provider can say whether the digest is an index.")

	covered, allowed := humanize.Count(counts.Covered, "line", "lines"), ""
	if counts.Allowed > 0 {
		allowed = ", " + humanize.Count(counts.Allowed, "gap", "gaps") + " allowed"
	}
	switch gaps := humanize.Count(counts.Gaps, "gap", "gaps"); {
	case gapsOnly && counts.Gaps == 0:
		p.Linef("Covered: no open gap%s.", allowed)
	case gapsOnly:
		p.Linef("Not covered: %s%s.", gaps, allowed)
	case counts.Gaps == 0:
		p.Linef("Covered: %s%s.", covered, allowed)
	default:
		p.Linef("Not covered: %s, %s covered%s.", gaps, covered, allowed)
	}
}
