package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
)

// statusPrinter prints a status as text.
type statusPrinter struct {
	out    *output.Printer
	status weirtype.Status
}

func (p statusPrinter) print() error {
	if p.status.ConfigVersion > 0 {
		p.out.Linef("Config version %d, %s running.", p.status.ConfigVersion, humanize.Count(len(p.status.Nodes), "node", "nodes"))
	}
	p.printProblems("")
	for _, source := range p.status.Sources {
		state := source.State
		if !source.Configured {
			state = "removed from the config"
		}
		p.out.Linef("")
		p.out.Linef("%s (%s): %s", source.Name, source.Driver, state)
		p.printProblems(source.Name)
		p.printDiscovery(source)
		p.printWebhook(source.Webhook)
		p.printBacklog(source)
		if err := p.printCounts(source); err != nil {
			return err
		}
	}
	return p.out.Err()
}

func (p statusPrinter) printField(label, format string, args ...any) {
	p.out.Linef("  %-13s%s", label, fmt.Sprintf(format, args...))
}

// printProblems prints the problems of one source or, if source is empty, of the installation.
func (p statusPrinter) printProblems(source string) {
	labels := map[string]string{weirtype.HealthProblem: "Problem", weirtype.HealthWarning: "Warning"}
	for _, problem := range p.status.Problems {
		if problem.Source == source {
			p.printField(cmp.Or(labels[problem.Status], problem.Status), "%s", problem.Detail)
			p.printField("", "To do: %s.", problem.Remedy)
		}
	}
}

func (p statusPrinter) printDiscovery(source weirtype.SourceStatus) {
	if pass := source.LastPass; pass != nil {
		outcome := "is running"
		if pass.FinishedAt != nil {
			outcome = strings.ReplaceAll(pass.Outcome, "_", " ") + " " + humanize.Relative(*pass.FinishedAt, p.status.Now)
			if pass.Outcome == weirtype.PassFailed && pass.Category != nil {
				outcome += " (" + *pass.Category + ")"
			}
		}
		p.printField("Last pass", "%q (%s) %s: %s, %s new", pass.Query, pass.Kind, outcome, humanize.Count(pass.Pages, "page", "pages"), humanize.Number(pass.New))
	}
	if source.NextPassAt != nil {
		p.printField("Cursor", "%q, %s", source.Cursor, p.formatDueTime(*source.NextPassAt))
	} else if source.Cursor != "" {
		p.printField("Cursor", "%q", source.Cursor)
	}
	if source.NextDeepAt != nil {
		p.printField("Deep pass", "%s", p.formatDueTime(*source.NextDeepAt))
	}
	if retries := source.Retries; source.Cursor != "" || retries != (weirtype.RetryCounts{}) {
		p.printField("Retries", "%s pending, %s leased, %s held", humanize.Number(retries.Pending), humanize.Number(retries.Leased), humanize.Number(retries.Held))
	}
	if budget := source.Budget; budget != nil {
		p.printField("Budget", "%s of %s requests a minute to %s", humanize.Number(budget.Used), humanize.Number(budget.PerMinute), budget.Host)
	}
}

func (p statusPrinter) formatDueTime(dueAt time.Time) string {
	if !dueAt.After(p.status.Now) {
		return "due now"
	}
	return "due " + humanize.Relative(dueAt, p.status.Now)
}

func (p statusPrinter) printBacklog(source weirtype.SourceStatus) {
	if len(source.Skipped) > 0 {
		var reasons []string
		for _, reason := range slices.Sorted(maps.Keys(source.Skipped)) {
			reasons = append(reasons, humanize.Number(source.Skipped[reason])+" "+reason)
		}
		p.printField("Skipped", "%s", strings.Join(reasons, ", "))
	}
	total := source.Anchors.Plus(source.Digests)
	var excluded []string
	if total.Cold > 0 {
		excluded = append(excluded, humanize.Number(total.Cold)+" cold")
	}
	if source.RemovedScannerBacklog > 0 {
		excluded = append(excluded, humanize.Number(source.RemovedScannerBacklog)+" for removed scanners")
	}
	switch {
	case len(excluded) > 0:
		p.printField("Backlog", "%s waiting, not counting %s", humanize.Number(source.Backlog), strings.Join(excluded, " and "))
	case total == weirtype.Counts{}:
		p.printField("Targets", "none yet")
	default:
		p.printField("Backlog", "%s waiting", humanize.Number(source.Backlog))
	}
}

func (p statusPrinter) printCounts(source weirtype.SourceStatus) error {
	if source.Anchors.Plus(source.Digests) == (weirtype.Counts{}) {
		return nil
	}
	p.out.Linef("")
	table := output.NewTable(p.out, "  ROWS", "PENDING", "DEFERRED", "LEASED", "DONE", "FAILED", "COLD")
	addRow := func(label string, counts weirtype.Counts) {
		cells := []string{"  " + label}
		for _, status := range weirtype.ListStatuses() {
			cells = append(cells, humanize.Number(counts.Of(status)))
		}
		_ = table.Row(cells...)
	}
	if source.Anchors != (weirtype.Counts{}) {
		addRow("anchors", source.Anchors)
	}
	for _, scanner := range slices.Sorted(maps.Keys(source.Scanners)) {
		label := "digests for " + scanner
		if !slices.Contains(p.status.Scanners, scanner) {
			label += " (removed)"
		}
		addRow(label, source.Scanners[scanner])
	}
	return table.Flush()
}
