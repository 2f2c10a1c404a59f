package weirtype

import "time"

// PolicyAction is what a manifest does to its rows.
type PolicyAction string

// The actions.
const (
	ActionHold       PolicyAction = "hold"
	ActionReactivate PolicyAction = "reactivate"
)

// PlanRequest selects the rows of a manifest. Exactly one of Source and Reactivate is set.
type PlanRequest struct {
	Source     string       `json:"source,omitempty" doc:"Plan a hold of this source's retired queries."`
	Platform   string       `json:"platform,omitempty" doc:"With source: only this platform's rows."`
	Reactivate string       `json:"reactivate,omitempty" doc:"Plan to reverse the hold with this hash."`
	Query      string       `json:"query,omitempty" doc:"With reactivate: only this query's rows."`
	Progress   ProgressFunc `json:"-"`
}

// Validate returns an *InvalidError unless the request is either a hold or a reactivation.
func (r PlanRequest) Validate() error {
	switch {
	case (r.Source == "") == (r.Reactivate == ""):
		return Invalidf("name either a source to hold or the hash of a hold to reactivate")
	case r.Source != "" && r.Query != "":
		return Invalidf("a query limits a reactivation, not a hold")
	case r.Reactivate != "" && r.Platform != "":
		return Invalidf("a platform limits a hold, not a reactivation")
	}
	return nil
}

// ManifestHeader identifies a manifest's action, installation and source.
type ManifestHeader struct {
	Action       PolicyAction `json:"action"`
	Installation string       `json:"installation"`
	Source       string       `json:"source"`
	Platform     string       `json:"platform"`
	// PolicyHash is, in a hold, the hash of the source's platform and queries.
	PolicyHash string `json:"policy_hash,omitempty"`
	// Reverses is, in a reactivation, the hash of the hold.
	Reverses string `json:"reverses,omitempty"`
}

// PlanSummary is a manifest's hash, header and counts.
type PlanSummary struct {
	Hash string `json:"hash"`
	ManifestHeader
	Entries int64 `json:"entries"`
	// Groups are sorted by query, kind and status.
	Groups []PlanGroup `json:"groups"`
	OmittedRows
}

// PlanGroup counts the entries that share a query, a kind and a prior status.
type PlanGroup struct {
	Query  string `json:"query"`
	Kind   string `json:"kind"`
	Status string `json:"status"`
	Rows   int64  `json:"rows"`
}

// OmittedRows counts the rows that a plan read and did not select.
type OmittedRows struct {
	// Kept rows have a configured query or, in a reactivation, a query that was not requested.
	Kept int64 `json:"kept"`
	// Skipped counts the others by reason; see [DescribeHoldReason].
	Skipped map[string]int64 `json:"skipped"`
}

// The limits of an apply.
const (
	MaxReasonBytes = 2000
	// MaxManifestBytes bounds a manifest that is sent over HTTP: more than ten million rows.
	MaxManifestBytes = 1 << 30
)

// ApplyOptions identify the reviewed manifest, and give the actor and reason for the audit trail.
type ApplyOptions struct {
	// Hash is the hash of the reviewed manifest.
	Hash string
	// Reason is one line for the audit trail, and is required.
	Reason string
	// Actor defaults to user@host. Over HTTP, the audit trail records the token's name before it.
	Actor    string
	Progress ProgressFunc
}

// The results of an apply that was not rejected.
const (
	Applied   = "applied"
	Duplicate = "duplicate"
)

// ApplyOutcome is the result of an apply that was not rejected.
type ApplyOutcome struct {
	// Result is Applied, or Duplicate if the manifest had been applied before.
	Result  string       `json:"result"`
	Changed int64        `json:"changed"`
	Hash    string       `json:"hash"`
	Action  PolicyAction `json:"action"`
	Source  string       `json:"source"`
}

// PolicyRecord is one applied manifest in the audit trail.
type PolicyRecord struct {
	ID     int64        `json:"id,string"`
	Hash   string       `json:"hash"`
	Action PolicyAction `json:"action"`
	// Reverses is, for a reactivation, the hash of the hold.
	Reverses *string `json:"reverses"`
	Source   string  `json:"source"`
	Platform string  `json:"platform"`
	// Queries are the first 20, in sort order, of the manifest's QueryCount queries.
	Queries    []string `json:"queries"`
	QueryCount int64    `json:"query_count"`
	Entries    int64    `json:"entries"`
	// Cold is, for a hold, how many of its rows have not been reactivated.
	Cold      int64     `json:"cold"`
	Actor     string    `json:"actor"`
	Reason    string    `json:"reason"`
	AppliedAt time.Time `json:"applied_at"`
}

// PolicyDetail is an audit record with all its groups and, for a hold, its reactivations.
type PolicyDetail struct {
	PolicyRecord
	Groups        []AppliedGroup `json:"groups"`
	Reactivations []PolicyRecord `json:"reactivations"`
}

// AppliedGroup is a group of an applied manifest.
type AppliedGroup struct {
	PlanGroup
	// Cold is, for a hold, how many of the group's rows have not been reactivated.
	Cold int64 `json:"cold"`
}
