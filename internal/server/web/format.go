package web

import (
	"fmt"
	"html/template"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

func newTemplateFuncs() template.FuncMap {
	toInt := func(n any) int64 { return reflect.Indirect(reflect.ValueOf(n)).Int() }
	return template.FuncMap{
		"number": func(n any) string { return humanize.Number(toInt(n)) },
		"count":  func(n any, singular, plural string) string { return humanize.Count(toInt(n), singular, plural) },
		"share":  func(part, whole any) share { return share{Part: toInt(part), Whole: toInt(whole)} },
		// text escapes the characters that a browser would hide or interpret, such as direction marks.
		"text":           humanize.Safe,
		"lines":          func(text string) []string { return strings.Split(text, "\n") },
		"short":          abbreviateDigest,
		"fields":         listResultFields,
		"stderr":         getStderr,
		"words":          formatIdentifier,
		"sentence":       splitSentence,
		"stateClass":     getStateClass,
		"severityClass":  getSeverityClass,
		"severityCounts": listSeverityCounts,
		"awaitsInput":    weirtype.IsAwaitingInput,
		"gapClass":       getGapClass,
		"cause":          weirtype.FormatCause,
		"problemLink":    getProblemLink,
		"describe":       weirtype.DescribeHoldReason,
		"link":           buildLink,
		"counted":        newCountLink,
		"statusCells":    listStatusCells,
		"rescanRow":      newRowRescanAction,
		"select": func(name, label, selected string, options []string) selectView {
			return selectView{name, label, selected, options}
		},
	}
}

func formatIdentifier(name any) string {
	return strings.ReplaceAll(fmt.Sprint(reflect.Indirect(reflect.ValueOf(name))), "_", " ")
}

var trailingDigest = regexp.MustCompile(`^((?:.*@)?sha\d+:[0-9a-f]{12})[0-9a-f]{52,}$`)

// abbreviateDigest truncates the digest that ends a target to twelve digits.
func abbreviateDigest(target string) string { return trailingDigest.ReplaceAllString(target, "$1…") }

// leadingWord excludes identifiers, such as config keys and host names, whose case matters.
var leadingWord = regexp.MustCompile(`^[a-z]+(?:'s)?(?:[,:;]? |\.$)`)

// span is a run of prose or of code.
type span struct {
	Text string
	Code bool
}

// splitSentence capitalizes and terminates a message of the service, and splits it at
// its inline code, which is in backticks as in Markdown. Unbalanced backticks stay text.
func splitSentence(message string) (spans []span) {
	message = humanize.Safe(strings.TrimSuffix(message, ".")) + "."
	if leadingWord.MatchString(message) {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	if strings.Count(message, "`")%2 == 1 {
		return []span{{Text: message}}
	}
	for i, text := range strings.Split(message, "`") {
		spans = append(spans, span{Text: text, Code: i%2 == 1})
	}
	return spans
}

// getStateClass returns the stylesheet's class for a state, status or outcome.
func getStateClass(state string) string {
	switch state {
	case weirtype.SourceRunning, weirtype.StatusDone, weirtype.PassCompleted:
		return "good"
	case weirtype.StatusLeased:
		return "busy"
	case weirtype.SourcePaused, weirtype.StatusDeferred, weirtype.PassCompletedWithRetries, string(weirtype.Retry), "expired":
		return "warn"
	case weirtype.StatusFailed:
		return "bad"
	case weirtype.StatusCold:
		return "cold"
	}
	return "idle"
}

// getGapClass returns the stylesheet's class for a gap. A reason that is not listed is a fault.
func getGapClass(reason weirtype.GapReason) string {
	switch reason {
	case weirtype.GapNotListed, weirtype.GapNotResolved, weirtype.GapNotQueued, weirtype.GapWaiting:
		return "idle"
	case weirtype.GapStale, weirtype.GapPaused, weirtype.GapDisabled, weirtype.GapRetired, weirtype.GapFiltered:
		return "warn"
	case weirtype.GapCold:
		return "cold"
	}
	return "bad"
}

// listStatusCells returns the count of each status, with the link to its rows.
func listStatusCells(counts weirtype.Counts, source, kind, scanner string) map[string]countLink {
	cells := map[string]countLink{}
	for _, name := range weirtype.ListStatuses() {
		cells[name] = countLink{counts.Of(name), buildFilterLink("/targets", weirtype.TargetFilter{Source: source, Kind: kind, Scanner: scanner, Status: name})}
	}
	return cells
}

// timestampView is a time relative to now.
type timestampView struct{ t, now time.Time }

func (m timestampView) Relative() string { return humanize.Relative(m.t, m.now) }
func (m timestampView) Exact() string    { return m.t.UTC().Format("2006-01-02 15:04:05 MST") }
func (m timestampView) ISO() string      { return m.t.UTC().Format(time.RFC3339) }

type share struct{ Part, Whole int64 }

// Percent rounds down, so that 100% means all.
func (s share) Percent() string {
	switch {
	case s.Whole == 0:
		return "0%"
	case s.Part >= s.Whole:
		return "100%"
	}
	return fmt.Sprintf("%.1f%%", float64(1000*s.Part/s.Whole)/10)
}
