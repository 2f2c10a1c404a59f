package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
)

// maxResultRunes is how much of a result is printed without --json.
const maxResultRunes = 600

func printExplanation(p *output.Printer, e weirtype.Explanation) error {
	p.Linef("%s (%s)", e.Target, e.Kind)
	for _, note := range e.Notes {
		p.Linef("%s", note)
	}
	if len(e.Similar) > 0 {
		p.Linef("Similar: %s", strings.Join(e.Similar, ", "))
	}
	if len(e.Tags) > 0 {
		p.Linef("")
		if err := printTagPeriods(p, e); err != nil {
			return err
		}
	}
	for i, row := range e.Rows {
		if i == 0 || row.Target.Target != e.Rows[i-1].Target.Target {
			p.Linef("")
			p.Linef("%s", row.Target.Target)
		}
		printExplainedRow(p, row)
	}
	return p.Err()
}

func printTagPeriods(p *output.Printer, e weirtype.Explanation) error {
	table := output.NewTable(p, "TAG", "SOURCE", "PLATFORM", "IMAGE", "INDEX", "SINCE", "UNTIL", "SKIPPED")
	for _, t := range e.Tags {
		tag, until := t.Tag, "now"
		if !strings.HasPrefix(e.Target, t.Repository) {
			tag = t.Repository + ":" + tag
		}
		if t.Until != nil {
			until = humanize.Time(*t.Until)
		}
		// Flush returns the first error.
		_ = table.Row(tag, t.Source, t.ImagePlatform, abbreviateDigest(t.Digest), abbreviateDigest(t.IndexDigest), humanize.Time(t.Since), until, t.Skip)
	}
	return table.Flush()
}

func abbreviateDigest(digest string) string { return digest[:min(len(digest), len("sha256:")+12)] }

func printExplainedRow(p *output.Printer, r weirtype.ExplainedRow) {
	state := r.Status
	if r.Superseded {
		state += ", superseded"
	}
	p.Linef("  %s, row %d: %s", cmp.Or(r.Scanner, "anchor"), r.ID, state)
	for _, e := range r.ListEvents() {
		p.Linef("    %s  %s", humanize.Time(e.At), describeRowEvent(r, e))
		if e.Attempt != nil {
			_, stderr := e.Attempt.CutStderr()
			for line := range strings.Lines(stderr) {
				p.Linef("      | %s", strings.TrimRight(line, "\r\n"))
			}
		}
	}
	p.Linef("    Next: %s", r.Next)
}

func describeRowEvent(r weirtype.ExplainedRow, e weirtype.RowEvent) string {
	switch l, h := e.Listing, e.Hold; {
	case l != nil && l.Failure != "":
		return fmt.Sprintf("listing ended in %s: %s", l.Failure, l.Remedy)
	case l != nil:
		return "last listed in full"
	case e.Attempt != nil:
		return describeAttempt(*e.Attempt)
	case h != nil:
		return fmt.Sprintf("%s by %s, from %s to %s: %s (manifest %s)", h.Action, h.Actor, h.From, h.To, h.Reason, h.Hash)
	}
	return "found by " + r.FoundBy
}

func describeAttempt(a weirtype.Attempt) string {
	worker := cmp.Or(a.Owner, "an unnamed worker")
	if a.DeliveredBy != "" {
		worker += " (" + a.DeliveredBy + ")"
	}
	text := fmt.Sprintf("attempt %d by %s: %s", a.Attempt, worker, a.Outcome)
	if a.ScannedAt != nil {
		text += fmt.Sprintf(", by the scan of %s at %s", cmp.Or(a.SameAsTarget, "another source"), humanize.Time(*a.ScannedAt))
	}
	if a.InputSHA256 != "" {
		text += "; input " + a.InputSHA256
	}
	if a.ReportSHA256 != "" {
		text += "; stored report " + a.ReportSHA256
	}
	a.Result, _ = a.CutStderr()
	output, checksum := weirtype.ParseOutput(a.Result)
	result := []rune(string(a.Result))
	switch {
	case a.Outcome == string(weirtype.Done) && output != nil && checksum != nil:
		return fmt.Sprintf("%s; report %s, sha256 %s", text, *output, *checksum)
	case string(a.Result) == "null", checksum != nil && *checksum == a.ReportSHA256:
		return text
	case len(result) > maxResultRunes:
		return fmt.Sprintf("%s; %s… (--json has the rest)", text, string(result[:maxResultRunes]))
	}
	return text + "; " + string(a.Result)
}
