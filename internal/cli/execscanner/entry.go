package execscanner

import (
	"fmt"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

// outcomeLost is the outcome of a claim whose lease ended before it was acknowledged.
const outcomeLost weirtype.Outcome = "lost"

// Entry is how one claim ended.
type Entry struct {
	ID      int64  `json:"id,string"`
	Source  string `json:"source"`
	Target  string `json:"target"`
	Attempt int    `json:"attempt"`
	// Outcome is what was acknowledged, or outcomeLost.
	Outcome weirtype.Outcome `json:"outcome"`
	// Shared means that the same content was scanned under another name.
	Shared bool   `json:"shared,omitempty"`
	Error  string `json:"error,omitempty"`
	// Result is nil if the command did not run to its end.
	*Result
}

func (e Entry) hasEmptyOutput() bool {
	return e.Outcome == weirtype.Done && e.Result != nil && e.OutputBytes == 0
}

// String is the entry on one line that is safe to print.
func (e Entry) String() string {
	parts := []string{fmt.Sprintf("%-8s %s", e.Outcome, e.Target)}
	if e.Result != nil {
		parts = append(parts, (time.Duration(e.DurationMS) * time.Millisecond).String())
	}
	switch {
	case e.Outcome == outcomeLost:
		parts = append(parts, "the lease ended first, so this does not count")
	case e.Outcome == weirtype.Retry:
		parts = append(parts, fmt.Sprintf("attempt %d: %s", e.Attempt, e.Error))
	case e.Outcome == weirtype.Released:
		parts = append(parts, strings.TrimSuffix("no attempt spent: "+e.Error, ": "))
	case e.Error != "":
		parts = append(parts, e.Error)
	case e.Shared:
		parts = append(parts, "the same image was scanned already")
	case e.hasEmptyOutput():
		parts = append(parts, "(empty output)")
	case e.Result != nil && e.Output != "":
		parts = append(parts, e.Output)
	}
	return humanize.Safe(strings.Join(parts, "  "))
}
