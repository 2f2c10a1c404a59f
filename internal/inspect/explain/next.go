package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/inspect/coverage"
)

func getQuery(row *weirtype.ExplainedRow) string { return *cmp.Or(row.Query, new(string)) }

func (l *lookup) describeOrigin(row *weirtype.ExplainedRow) string {
	source, query := l.rules.Sources[row.Source], getQuery(row)
	switch {
	case query == "" && row.Kind == weirtype.KindDigest && l.wasTagged(row):
		return fmt.Sprintf("the resolver of %s, from a repository or tag enqueued manually", row.Source)
	case query == "":
		return fmt.Sprintf("an enqueue into %s", row.Source)
	case source.IsQueryRetired(query):
		return fmt.Sprintf("the query %q of %s, which is not in the config now", query, row.Source)
	}
	return fmt.Sprintf("the query %q of %s", query, row.Source)
}

// wasTagged reports whether a tag pointed at the digest when its row was made.
func (l *lookup) wasTagged(row *weirtype.ExplainedRow) bool {
	return slices.ContainsFunc(l.Tags, func(p weirtype.TagPeriod) bool {
		return p.Source == row.Source && p.Skip == "" && !p.Since.After(row.CreatedAt) && p.Repository+"@"+p.Digest == row.Target.Target
	})
}

// describeNextStep says what happens to the row next, and why.
func (l *lookup) describeNextStep(row *weirtype.ExplainedRow) string {
	source := l.rules.Sources[row.Source]
	switch {
	case row.Status == weirtype.StatusCold:
		return describeHold(row)
	case row.Status == weirtype.StatusLeased:
		return l.describeLease(row)
	case !source.Configured:
		return fmt.Sprintf("Nothing: the source %s has left the config.", row.Source)
	case source.GetStopReason() == weirtype.GapDisabled:
		return fmt.Sprintf("Nothing until the source %s is enabled in the config.", row.Source)
	case source.GetStopReason() == weirtype.GapPaused:
		return fmt.Sprintf("Nothing while the source is paused. `weir source resume %s` ends the pause.", row.Source)
	case isExcluded(source, row.Target.Target) && (row.Kind == weirtype.KindAnchor || row.Status == weirtype.StatusDone || row.Status == weirtype.StatusFailed):
		return fmt.Sprintf("Nothing: its repository is in exclude_repositories of %s.", row.Source)
	case row.Kind == weirtype.KindAnchor:
		return l.describeAnchorStep(row, source)
	case slices.Contains(l.indexRowIDs, row.ID) && (row.Status == weirtype.StatusDone || row.Status == weirtype.StatusFailed):
		return "Nothing: it is an index, so each of its images is scanned instead, in a row of its own."
	case !slices.Contains(l.rules.Scanners, row.Scanner):
		return fmt.Sprintf("Nothing: the scanner %s has left the config.", row.Scanner)
	case row.Status == weirtype.StatusDone || row.Status == weirtype.StatusFailed:
		return l.describeSettledStep(row, source)
	}
	return l.describeWaitingStep(row, source)
}

func describeHold(row *weirtype.ExplainedRow) string {
	text := "Nothing: it is on a cold hold, and is never claimed."
	if len(row.Holds) > 0 {
		text += fmt.Sprintf(" `weir policy plan --reactivate %s --out reactivation.plan` plans its reactivation.", row.Holds[len(row.Holds)-1].Hash)
	}
	return text
}

func (l *lookup) describeLease(row *weirtype.ExplainedRow) string {
	owner, ends := cmp.Or(*row.LeaseOwner, "an unnamed worker"), l.formatTime(*row.LeaseExpiresAt)
	switch {
	case !row.LeaseExpiresAt.After(l.Now):
		return fmt.Sprintf("The lease of %s expired %s. A running node or worker settles it, which counts as an attempt.", owner, ends)
	case *row.Reserved:
		return fmt.Sprintf("%s has scanned it and is to deliver the result. That reservation ends %s.", owner, ends)
	case row.Kind == weirtype.KindAnchor:
		return fmt.Sprintf("%s is resolving it. The lease ends %s unless it is renewed.", owner, ends)
	}
	return fmt.Sprintf("%s is scanning it. The lease ends %s unless it is renewed.", owner, ends)
}

func (l *lookup) describeAnchorStep(row *weirtype.ExplainedRow, source coverage.Source) string {
	switch {
	case source.IsAnchorRetired(row.Platform, getQuery(row)):
		return "It is not resolved while its query is retired. A configured query that finds it adopts it."
	case row.Status == weirtype.StatusPending || row.Status == weirtype.StatusDeferred:
		return fmt.Sprintf("A running node resolves it; %s.", l.describeDueTime(row.DueAt))
	case source.RefreshInterval > 0:
		return fmt.Sprintf("It is resolved again at each refresh_interval; %s.", l.describeDueTime(row.UpdatedAt.Add(source.RefreshInterval)))
	}
	return fmt.Sprintf("Nothing: refresh_interval is off, so later tags are not seen. `weir rescan --kind anchor --source %s %s` resolves it again.",
		row.Source, humanize.QuoteOperand(row.Target.Target))
}

func (l *lookup) describeSettledStep(row *weirtype.ExplainedRow, source coverage.Source) string {
	state, command := "It is scanned", "weir rescan --source "+row.Source+" --scanner "+row.Scanner
	if row.Status == weirtype.StatusFailed {
		state = "It failed after " + humanize.Count(row.Attempts, "attempt", "attempts")
	}
	retired := source.IsQueryRetired(getQuery(row))
	if retired {
		command += " --include-retired"
	}
	if row.Superseded {
		command += " --include-superseded"
	}
	command += " " + humanize.QuoteOperand(row.Target.Target)
	switch {
	case row.Superseded:
		return fmt.Sprintf("%s, and is not rescanned because no tag points at it. `%s` queues it again.", state, command)
	case retired:
		return fmt.Sprintf("%s, and is not rescanned because its query is retired. `%s` queues it again.", state, command)
	case l.rescanIntervals[row.ID] == 0:
		return fmt.Sprintf("%s, and rescan_interval is off. `%s` queues it again.", state, command)
	}
	settled := row.UpdatedAt
	if len(row.History) > 0 {
		last := row.History[len(row.History)-1]
		settled = *cmp.Or(last.ScannedAt, &last.FinishedAt)
	}
	return fmt.Sprintf("%s. A running node queues it again after rescan_interval; %s.", state, l.describeDueTime(settled.Add(l.rescanIntervals[row.ID])))
}

func (l *lookup) describeWaitingStep(row *weirtype.ExplainedRow, source coverage.Source) string {
	if weirtype.IsAwaitingInput(row.DueAt) {
		return fmt.Sprintf("It waits for an intact stored report of the scanner %s, its input.", row.Input)
	}
	text := fmt.Sprintf("It waits for a worker of the scanner %s; %s.", row.Scanner, l.describeDueTime(row.DueAt))
	if row.Attempts > 0 {
		text += fmt.Sprintf(" It has used %d of %d attempts.", row.Attempts, source.MaxAttempts)
	}
	if source.MaxPerHour > 0 && row.Input == "" {
		text += fmt.Sprintf(" The source is paced at %s an hour.", humanize.Count(source.MaxPerHour, "claim", "claims"))
	}
	if row.Superseded || source.IsQueryRetired(getQuery(row)) {
		text += " A digest that is queued stays queued, though its tag moves or its query is retired."
	}
	return text
}

func (l *lookup) describeDueTime(t time.Time) string {
	if t.After(l.Now) {
		return "that is due " + l.formatTime(t)
	}
	return "that has been due since " + l.formatExactTime(t)
}

// formatExactTime uses UTC, so that the text does not depend on the server's time zone.
func (l *lookup) formatExactTime(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

func (l *lookup) formatTime(t time.Time) string { return humanize.Relative(t, l.Now) }
