package weirtype

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The kinds of pass. A deep pass does not stop at known pages.
const (
	PassOrdinary = "ordinary"
	PassDeep     = "deep"
)

// The outcomes of a pass.
const (
	PassRunning              = "running"
	PassCompleted            = "completed"
	PassCompletedWithRetries = "completed_with_retries"
	PassFailed               = "failed"
)

// The categories, besides those of provider failures, with which a pass or a retry's attempt can end.
const (
	// CategoryInterrupted is work stopped by a shutdown, a cancelled job, a pause or a changed policy.
	CategoryInterrupted = "interrupted"
	// CategoryLeaseExpired is work whose node stopped renewing its lease.
	CategoryLeaseExpired = "lease_expired"
)

// The statuses of a [PageRetry]. A held one belongs to a query or policy that is not configured.
const (
	RetryPending = "pending"
	RetryLeased  = "leased"
	RetryHeld    = "held"
)

// The conditions that keep a [PageRetry] from being attempted.
const (
	BlockedByQueryRemoved   = "query_removed"
	BlockedByPolicyChanged  = "policy_changed"
	BlockedBySourceDisabled = "source_disabled"
	BlockedBySourcePaused   = "source_paused"
	BlockedByNoNode         = "no_node"
	BlockedByNoCredentials  = "no_credentials"
)

// Pass is one paginated listing of a source's query.
type Pass struct {
	ID      int64  `json:"id,string"`
	Source  string `json:"source"`
	Query   string `json:"query"`
	Kind    string `json:"kind"`
	Outcome string `json:"outcome"`
	// Pages counts the pages admitted, and New the repositories that were not known.
	Pages int32 `json:"pages"`
	New   int64 `json:"new"`
	// Requests counts the requests sent to the provider, including logins.
	Requests int32 `json:"requests"`
	// Requested is true for a pass outside the rotation.
	Requested bool `json:"requested"`
	// Category is why the pass failed, or why its last unavailable page was unavailable.
	Category   *string    `json:"category"`
	HTTPStatus *int32     `json:"http_status"`
	StartedAt  time.Time  `json:"started_at"`
	FinishedAt *time.Time `json:"finished_at"`
}

// PassFilter selects passes. An empty field matches every pass.
type PassFilter struct {
	Source  string `query:"source"`
	Query   string `query:"query"`
	Outcome string `query:"outcome" doc:"running, completed, completed_with_retries or failed"`
}

// Check returns an [InvalidError] for an unknown outcome.
func (f PassFilter) Check() error {
	return checkEnum("outcome", f.Outcome, PassRunning, PassCompleted, PassCompletedWithRetries, PassFailed)
}

// PageRetry is discovery's open retry work: a page, a range of pages or a whole query.
type PageRetry struct {
	ID        int64  `json:"id,string"`
	Source    string `json:"source"`
	Query     string `json:"query"`
	PassKind  string `json:"pass_kind"`
	FirstPage int32  `json:"first_page"`
	// LastPage is nil for a whole query.
	LastPage *int32 `json:"last_page"`
	NextPage int32  `json:"next_page"`
	Status   string `json:"status"`
	Attempts int32  `json:"attempts"`
	// Category is why NextPage is still missing. It is nil while the work makes progress.
	Category   *string   `json:"category"`
	HTTPStatus *int32    `json:"http_status"`
	CreatedAt  time.Time `json:"created_at"`
	// DueAt is when the backoff ends.
	DueAt time.Time `json:"due_at"`
	// NextAttemptAt is DueAt, or nil while an attempt runs or BlockedBy is set.
	NextAttemptAt *time.Time `json:"next_attempt_at"`
	// BlockedBy is one of the BlockedBy constants, or nil.
	BlockedBy *string `json:"blocked_by" doc:"query_removed, policy_changed, source_disabled, source_paused, no_node or no_credentials"`
	// History holds the last 20 attempts that have ended, oldest first.
	History []RetryAttempt `json:"history"`
}

// FormatPages returns the work's pages as "3", "4-30" or "all".
func (r PageRetry) FormatPages() string {
	switch {
	case r.LastPage == nil:
		return "all"
	case *r.LastPage == r.FirstPage:
		return fmt.Sprint(r.FirstPage)
	default:
		return fmt.Sprintf("%d-%d", r.FirstPage, *r.LastPage)
	}
}

// DescribeBlock says when blocked work continues, such as "when the source is resumed".
// It returns "" for work that is not blocked.
func (r PageRetry) DescribeBlock() string {
	if r.BlockedBy == nil {
		return ""
	}
	return cmp.Or(map[string]string{
		BlockedByQueryRemoved:   "if the query is configured again",
		BlockedByPolicyChanged:  "if the previous driver, url, page_size and max_pages are restored",
		BlockedBySourceDisabled: "when the source is enabled",
		BlockedBySourcePaused:   "when the source is resumed",
		BlockedByNoNode:         "when a node runs",
		BlockedByNoCredentials:  "when a node has the source's credentials",
	}[*r.BlockedBy], *r.BlockedBy)
}

// RetryAttempt is how one attempt at a [PageRetry] ended.
type RetryAttempt struct {
	Attempt    int32     `json:"attempt"`
	At         time.Time `json:"at"`
	Page       int32     `json:"page"`
	Category   string    `json:"category"`
	HTTPStatus *int32    `json:"http_status"`
}

// RetryFilter selects retry work. An empty field matches all of it.
type RetryFilter struct {
	Source string `query:"source"`
	Query  string `query:"query"`
	Status string `query:"status" doc:"pending, leased or held"`
}

// Check returns an [InvalidError] for an unknown status.
func (f RetryFilter) Check() error {
	return checkEnum("status", f.Status, RetryPending, RetryLeased, RetryHeld)
}

func checkEnum(field, value string, choices ...string) error {
	if value != "" && !slices.Contains(choices, value) {
		return Invalidf("there is no %s %q; it is one of %s", field, value, strings.Join(choices, ", "))
	}
	return nil
}
