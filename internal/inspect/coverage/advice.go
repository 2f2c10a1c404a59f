package coverage

import (
	"fmt"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

// getAdvice returns the meaning of a reason, and the remedy for example. Each command
// is complete, and affects only what its sentence says.
func (r *report) getAdvice(reason weirtype.GapReason, example weirtype.CoverageLine) (meaning, remedy string) {
	source, explain := humanize.QuoteArgument(example.Source), "`weir explain "+humanize.QuoteOperand(example.Target)+"`"
	switch reason {
	case weirtype.GapEmpty:
		return "there is nothing to report, which proves nothing", "check the references, the filters and the config's queries"
	case weirtype.GapFailed:
		return "the last scan failed and has no attempts left",
			fmt.Sprintf("%s shows the cause; `weir rescan --status failed%s` queues the failed scans again", explain, r.getRescanFlags(example))
	case weirtype.GapListingFailed:
		return "the last listing failed or was partial, so there may be unknown images", "Weir retries automatically; fix the cause if it persists"
	case weirtype.GapListingOverdue:
		return "a listing is long overdue, so there may be unknown images", "check in `weir status` that a node runs, and that requests_per_minute is sufficient"
	case weirtype.GapMissing:
		return "the provider says that there is no such repository or tag", "check the name and the account's access; if it was deleted, add --allow missing"
	case weirtype.GapNoMatch:
		return "a query has found no repository", "check its spelling, and that the account may list the repositories"
	case weirtype.GapInvalidName:
		return "a catalogue lists a name that no client can pull", "rename or delete the repository, or add --allow invalid_name"
	case weirtype.GapUnreadable:
		return "the registry did not serve a tag's manifest", "Weir retries automatically; the repository's listing_failed gap has the cause"
	case weirtype.GapUnsupported:
		return "an image has no reference that a scanner can pull", "push it again with a current tool and a valid tag, or add --allow unsupported"
	case weirtype.GapUnverified:
		return "a pinned digest may be an index, of which its scan read one platform",
			fmt.Sprintf("keep a node running, which asks the registry; `weir rescan --kind anchor --source %s %s` repeats a failed request now", source, humanize.QuoteOperand(example.Target))
	case weirtype.GapNoReport:
		return "the last scan stored no report", getImageRescanRemedy(example)
	case weirtype.GapReportDamaged:
		return "the stored report is missing or does not match its SHA-256", "restore the report store from a backup, or " + getImageRescanRemedy(example)
	case weirtype.GapNoSource:
		return "no source serves a running image", "add a source for its registry and sync the cluster again, or add --allow no_source"
	case weirtype.GapSyncOverdue:
		return "a cluster's sync is overdue, so other images may be running",
			fmt.Sprintf("repair its sync job; if the cluster is gone, `weir workloads remove --cluster %s` deletes its set", example.Target)
	case weirtype.GapStale:
		if r.filter.MaxAge > 0 {
			return "the last scan is older than --max-age",
				fmt.Sprintf("`weir rescan --older-than %v%s` queues the scans of that age again", r.filter.MaxAge, r.getRescanFlags(example))
		}
		return "the last scan is older than scan.rescan_interval", "keep a node and a worker running; check that scan.max_per_hour allows the interval"
	case weirtype.GapNotListed:
		return "a query's repositories have not been listed yet", "keep a node running; `weir status` shows the cursor and any missing credentials"
	case weirtype.GapNotResolved:
		return "a repository or tag waits to be listed", "keep a node running; `weir status` shows the backlog and any cooldown"
	case weirtype.GapNotQueued:
		return "a new scanner has no row for the image yet", "keep a node running, which adds the rows"
	case weirtype.GapWaiting:
		if example.Detail == awaitingInputDetail {
			return "the image is queued or being scanned", fmt.Sprintf("run a worker for the input scanner of %s; %s names it", example.Scanner, explain)
		}
		remedy = fmt.Sprintf("run a worker for the scanner %s; `weir work --help` has examples", example.Scanner)
		if example.Status == weirtype.StatusDeferred {
			remedy = fmt.Sprintf("%s shows why the last scan did not succeed; a worker for the scanner %s retries it", explain, example.Scanner)
		}
		return "the image is queued or being scanned", remedy
	case weirtype.GapPaused:
		return "the source is paused", fmt.Sprintf("`weir source resume %s` resumes it", source)
	case weirtype.GapDisabled:
		return "the source is disabled in the config", "enable it at both layers, or add --allow disabled"
	case weirtype.GapCold:
		return "it is on a cold hold", explain + " shows the hold; reactivate it, or add --allow cold"
	case weirtype.GapRetired:
		return "its query or source was removed from the config, so it is not refreshed", "configure a query that finds it, or add --allow retired"
	case weirtype.GapFiltered:
		return "the source's resolver settings exclude it",
			fmt.Sprintf("add --allow filtered, or widen the settings; `weir rescan --kind anchor --source %s` then lists the repositories again", source)
	}
	return "", ""
}

func getImageRescanRemedy(example weirtype.CoverageLine) string {
	return fmt.Sprintf("`weir rescan --source %s --scanner %s %s` scans the first one again",
		humanize.QuoteArgument(example.Source), humanize.QuoteArgument(example.Scanner), humanize.QuoteOperand(example.Target))
}

// getRescanFlags returns the flags that limit a rescan to the report's filters and include example.
func (r *report) getRescanFlags(example weirtype.CoverageLine) (flags string) {
	for _, flag := range [][2]string{{"source", r.filter.Source}, {"query", r.filter.Query}, {"scanner", r.filter.Scanner}} {
		if flag[1] != "" {
			flags += " --" + flag[0] + " " + humanize.QuoteArgument(flag[1])
		}
	}
	if r.Sources[example.Source].IsQueryRetired(example.Query) {
		flags += " --include-retired"
	}
	if r.filter.IncludeSuperseded {
		flags += " --include-superseded"
	}
	return flags
}
