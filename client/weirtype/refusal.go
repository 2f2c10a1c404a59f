package weirtype

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ErrUnknownManifest means that no manifest with the given hash was applied.
var ErrUnknownManifest = errors.New("unknown manifest")

// RefusalCause names the precondition that an apply failed.
type RefusalCause string

// The causes of a refusal.
const (
	BadManifest       RefusalCause = "bad_manifest"
	WrongHash         RefusalCause = "wrong_hash"
	OtherInstallation RefusalCause = "other_installation"
	SourceNotStopped  RefusalCause = "source_not_stopped"
	PolicyChanged     RefusalCause = "policy_changed"
	RowsBlocked       RefusalCause = "rows_blocked"
	Interrupted       RefusalCause = "interrupted"
)

// Refusal says why a manifest was not read or not applied. No row was changed.
type Refusal struct {
	Cause RefusalCause `json:"cause"`
	// Message states the cause and the remedy.
	Message string `json:"message"`
	// Blocked counts, for RowsBlocked, the rows by reason; see [DescribeHoldReason].
	Blocked map[string]int64 `json:"blocked,omitempty"`
}

// Refusef returns a Refusal with a formatted message.
func Refusef(cause RefusalCause, format string, args ...any) *Refusal {
	return &Refusal{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

// Error returns the message, and a line for each entry of Blocked.
func (r *Refusal) Error() string {
	var text strings.Builder
	text.WriteString(r.Message)
	for _, reason := range slices.Sorted(maps.Keys(r.Blocked)) {
		fmt.Fprintf(&text, "\n\t%s blocks %d: %s", reason, r.Blocked[reason], DescribeHoldReason(reason))
	}
	return text.String()
}

// Why a plan skips a row. It also skips fenced rows, under the fence's name.
const (
	PlanSkipNull            = "null"
	PlanSkipBlank           = "blank"
	PlanSkipOperational     = "operational"
	PlanSkipNonRotation     = "non_rotation"
	PlanSkipUnknownSource   = "unknown_source"
	PlanSkipUnknownPlatform = "unknown_platform"
	PlanSkipReactivated     = "reactivated"
)

// DescribeHoldReason explains a key of PlanSummary.Skipped or Refusal.Blocked.
func DescribeHoldReason(reason string) string {
	return map[string]string{
		PlanSkipNull:            "enqueued without a query",
		PlanSkipBlank:           "the query is only white space",
		PlanSkipOperational:     "the query starts with weir:",
		PlanSkipNonRotation:     "no published config has listed the query",
		PlanSkipUnknownSource:   "the source is no longer in the config",
		PlanSkipUnknownPlatform: "the source no longer has that platform",
		PlanSkipReactivated:     "already reactivated",
		"queue_lease":           "leased to a scanner; wait for the scan to end",
		"resolver_lease":        "leased to a resolver; wait for the listing to end",
		"current_claim":         "its lease has expired and is not settled; pausing the source settles it",
		"result_reservation":    "reserved by a scanner; wait for the result or the expiry",
		"submitted_content":     "its content was submitted; wait for the result or the expiry",
		"changed":               "it has changed since the plan",
		"busy":                  "locked by another transaction; wait for it to end",
	}[reason]
}
