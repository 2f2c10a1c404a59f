package execscanner

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirq/weir/internal/base/humanize"
)

// Summary counts the targets of one run.
type Summary struct {
	// Done includes Shared, which took another row's result, and Empty, whose command printed nothing.
	Done, Shared, Empty int
	// Failed is the targets whose last scan in this run failed.
	Failed int
	Lost   int
	// Scanner is the scanner's name, and Deferred its number of deferred digests per source after a drain.
	Scanner  string
	Deferred map[string]int64
	Duration time.Duration
}

// Lines formats the summary for a terminal.
func (s Summary) Lines() []string {
	lines := []string{fmt.Sprintf("%s done, %s failed, in %s.", humanize.Number(s.Done), humanize.Number(s.Failed), s.Duration.Round(100*time.Millisecond))}
	if s.Done+s.Failed+s.Lost+len(s.Deferred) == 0 {
		lines = append(lines, "`weir status` shows whether targets are paused or yet to be resolved.")
	}
	if s.Shared > 0 {
		lines = append(lines, fmt.Sprintf("%s took the result of an earlier scan of the same image.", humanize.Count(s.Shared, "target", "targets")))
	}
	if s.Empty > 0 {
		lines = append(lines, fmt.Sprintf("%s gave empty output. Weir keeps only what the command writes to stdout.", humanize.Count(s.Empty, "scan", "scans")))
	}
	if s.Lost > 0 {
		lines = append(lines, fmt.Sprintf("%s lost the lease and did not count. If this recurs, raise --lease.", humanize.Count(s.Lost, "scan", "scans")))
	}
	if s.Failed > 0 {
		lines = append(lines, "A failed scan is tried again later, up to the source's scan.max_attempts. If the exit code only means findings, add it to --ok-exit.")
	}
	for _, source := range slices.Sorted(maps.Keys(s.Deferred)) {
		lines = append(lines, fmt.Sprintf("%s of source %s left deferred. To retry now: weir rescan --status deferred --source %s --scanner %s",
			humanize.Count(s.Deferred[source], "target", "targets"), source, source, s.Scanner))
	}
	return lines
}
