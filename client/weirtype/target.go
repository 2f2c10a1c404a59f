package weirtype

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// The kinds of row. An anchor is a repository or tag to resolve; a digest is something to scan.
const (
	KindAnchor = "anchor"
	KindDigest = "digest"
)

// The statuses of a row.
const (
	StatusPending  = "pending"
	StatusDeferred = "deferred"
	StatusLeased   = "leased"
	StatusDone     = "done"
	StatusFailed   = "failed"
	StatusCold     = "cold"
)

// StatusBacklog is a value of [TargetFilter.Status] that matches pending and deferred rows.
const StatusBacklog = "backlog"

// ListStatuses returns every status of a row.
func ListStatuses() []string {
	return []string{StatusPending, StatusDeferred, StatusLeased, StatusDone, StatusFailed, StatusCold}
}

// Target is one row of the queue.
type Target struct {
	ID        int64     `json:"id,string"`
	Source    string    `json:"source"`
	Platform  string    `json:"platform"`
	Kind      string    `json:"kind"`
	Scanner   string    `json:"scanner"`
	Target    string    `json:"target"`
	Query     *string   `json:"query"`
	Status    string    `json:"status"`
	Attempts  int32     `json:"attempts"`
	Priority  int32     `json:"priority"`
	DueAt     time.Time `json:"due_at"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	// LeaseOwner, LeaseExpiresAt and Reserved are set while the row is leased.
	LeaseOwner     *string    `json:"lease_owner,omitempty"`
	LeaseExpiresAt *time.Time `json:"lease_expires_at,omitempty"`
	Reserved       *bool      `json:"reserved,omitempty"`
	// ReportSHA256 names the stored report of the last successful scan, or is empty.
	ReportSHA256 string `json:"report_sha256,omitempty"`
}

// IsAwaitingInput reports whether dueAt marks a chained scanner's row whose input has no report yet.
func IsAwaitingInput(dueAt time.Time) bool { return dueAt.UTC().Year() == 9999 }

const maxFilterBytes = 4096

// TargetFilter selects rows. An empty field matches every row.
type TargetFilter struct {
	Source  string `json:"source,omitempty" query:"source"`
	Kind    string `json:"kind,omitempty" query:"kind" doc:"anchor or digest"`
	Status  string `json:"status,omitempty" query:"status" doc:"pending, deferred, leased, done, failed or cold; backlog is pending and deferred"`
	Query   string `json:"query,omitempty" query:"query"`
	Scanner string `json:"scanner,omitempty" query:"scanner"`
	Target  string `json:"target,omitempty" query:"target" doc:"An exact target, or a repository with all its digests."`
	Owner   string `json:"owner,omitempty" query:"owner" doc:"Only the rows that this worker has leased."`
}

// Validate returns an *InvalidError for an unknown kind or status, or invalid text.
func (f TargetFilter) Validate() error {
	if f.Kind != "" && f.Kind != KindAnchor && f.Kind != KindDigest {
		return Invalidf("there is no kind %q; it is %s or %s", f.Kind, KindAnchor, KindDigest)
	}
	if f.Status != "" && f.Status != StatusBacklog && !slices.Contains(ListStatuses(), f.Status) {
		return Invalidf("there is no status %q; it is one of %s", f.Status, strings.Join(ListStatuses(), ", "))
	}
	return cmp.Or(CheckText("query", f.Query, maxFilterBytes), CheckText("target", f.Target, maxFilterBytes), CheckText("owner", f.Owner, maxFilterBytes))
}
