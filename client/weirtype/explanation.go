package weirtype

import (
	"encoding/json"
	"slices"
	"time"
)

// The kinds of [Explanation].
const (
	ExplainedRepository = "repository"
	ExplainedTag        = "tag"
	ExplainedIndex      = "index"
	ExplainedImage      = "image"
	ExplainedExternal   = "external"
	ExplainedUnknown    = "unknown"
)

// Explanation is a target's tags, rows and history. Its lists are never nil.
type Explanation struct {
	// Target is the canonical form of the requested text.
	Target string `json:"target"`
	Kind   string `json:"kind"`
	Found  bool   `json:"found"`
	// Now is the database's time.
	Now time.Time `json:"now"`
	// Notes explain why the target is unknown, pinned or skipped, or what was truncated.
	Notes []string `json:"notes"`
	// Truncated is set when a list reached its limit.
	Truncated bool `json:"truncated"`
	// Tags are the current ones, and then the past ones, newest first.
	Tags []TagPeriod `json:"tags"`
	// Rows are the anchors that lead to the target, and then its digests' rows.
	Rows []ExplainedRow `json:"rows"`
	// Similar are the search results for an unknown or ambiguous text.
	Similar []string `json:"similar"`
}

// TagPeriod is a period in which a tag pointed at one manifest.
type TagPeriod struct {
	Source        string `json:"source"`
	Repository    string `json:"repository"`
	Tag           string `json:"tag"`
	ImagePlatform string `json:"image_platform"`
	// Digest is the image's own manifest. IndexDigest is the index that contains it, if any.
	Digest      string    `json:"digest"`
	IndexDigest string    `json:"index_digest"`
	Since       time.Time `json:"since"`
	// Until is nil for the current period.
	Until *time.Time `json:"until"`
	// Skip is why the manifest was not queued, or empty.
	Skip string `json:"skip"`
}

// ExplainedRow is a queue row with its history.
type ExplainedRow struct {
	Target
	// FoundBy and Next are for display; their wording may change.
	FoundBy string `json:"found_by"`
	Next    string `json:"next"`
	// Superseded means that a tag or pin referred to the digest, and none does now.
	Superseded bool `json:"superseded"`
	// Input is the scanner whose report this row's scanner reads, if it is chained.
	Input string `json:"input,omitempty"`
	// Listing is an anchor's last listing, or nil.
	Listing *Listing `json:"listing"`
	// History is the latest of the HistoryTotal recorded attempts, oldest first.
	History      []Attempt `json:"history"`
	HistoryTotal int64     `json:"history_total"`
	// Holds are oldest first.
	Holds []RowHold `json:"holds"`
}

// Listing is the outcome of the last attempt to resolve an anchor.
type Listing struct {
	At time.Time `json:"at"`
	// CompletedAt is when a listing last completed, or nil.
	CompletedAt  *time.Time `json:"completed_at"`
	MissingSince *time.Time `json:"missing_since"`
	// Failure and Remedy are empty if it completed.
	Failure string `json:"failure"`
	Remedy  string `json:"remedy"`
}

// Attempt is a settled claim on a digest.
type Attempt struct {
	Attempt int32 `json:"attempt"`
	// Outcome is done, retry, failed, released or expired. A retry that was the row's last attempt is failed.
	Outcome string `json:"outcome"`
	Owner   string `json:"owner"`
	// DeliveredBy is the token or database user that settled the claim, as token:NAME or database:USER.
	// Unlike Owner, a worker cannot choose it.
	DeliveredBy string    `json:"delivered_by,omitempty"`
	ClaimedAt   time.Time `json:"claimed_at"`
	FinishedAt  time.Time `json:"finished_at"`
	// Result is the JSON that the scanner stored, or null. Only operators get its field stderr_tail.
	Result json.RawMessage `json:"result"`
	// ReportSHA256 names the stored report, and InputSHA256 the report that a chained scanner read.
	ReportSHA256 string `json:"report_sha256,omitempty"`
	InputSHA256  string `json:"input_sha256,omitempty"`
	// SameAs, SameAsTarget and ScannedAt are set when the result is shared from another row with the same content.
	SameAs       int64      `json:"same_as,string,omitempty"`
	SameAsTarget string     `json:"same_as_target,omitempty"`
	ScannedAt    *time.Time `json:"scanned_at,omitempty"`
}

// CutStderr returns the result without its field stderr_tail, and that field's text.
func (a Attempt) CutStderr() (result json.RawMessage, stderr string) {
	const name = "stderr_tail"
	var fields map[string]json.RawMessage
	if json.Unmarshal(a.Result, &fields) != nil || fields[name] == nil {
		return a.Result, ""
	}
	_ = json.Unmarshal(fields[name], &stderr) // A value of another type is dropped.
	delete(fields, name)
	result, _ = json.Marshal(fields) // The values were just parsed.
	return result, stderr
}

// maxOutputBytes exceeds any path or URL. Longer text is a report, not its location.
const maxOutputBytes = 4 << 10

// ParseOutput returns the fields output and output_sha256 of a scanner's result,
// which may be any JSON value. A missing field is nil.
func ParseOutput(result []byte) (output, checksum *string) {
	var fields struct {
		Output string `json:"output"`
		SHA256 string `json:"output_sha256"`
	}
	_ = json.Unmarshal(result, &fields) // A field of another type stays empty, and the other is still read.
	getText := func(text string) *string {
		if text == "" || len(text) > maxOutputBytes {
			return nil
		}
		return &text
	}
	return getText(fields.Output), getText(fields.SHA256)
}

// RowHold is a transition of one row to or from cold.
type RowHold struct {
	// Action is hold or reactivate.
	Action string    `json:"action"`
	At     time.Time `json:"at"`
	Actor  string    `json:"actor"`
	Reason string    `json:"reason"`
	// Hash is that of the manifest.
	Hash string `json:"hash"`
	From string `json:"from_status"`
	To   string `json:"to_status"`
}

// RowEvent is a row's admission, unless one of its pointers is set.
type RowEvent struct {
	At      time.Time
	Listing *Listing
	Attempt *Attempt
	Hold    *RowHold
}

// ListEvents returns the row's admission, listings, attempts and holds, oldest first.
func (r ExplainedRow) ListEvents() []RowEvent {
	events := []RowEvent{{At: r.CreatedAt}}
	if l := r.Listing; l != nil {
		if l.Failure != "" && l.CompletedAt != nil {
			events = append(events, RowEvent{At: *l.CompletedAt, Listing: &Listing{At: *l.CompletedAt}})
		}
		events = append(events, RowEvent{At: l.At, Listing: l})
	}
	for _, attempt := range r.History {
		events = append(events, RowEvent{At: attempt.FinishedAt, Attempt: &attempt})
	}
	for _, hold := range r.Holds {
		events = append(events, RowEvent{At: hold.At, Hold: &hold})
	}
	slices.SortStableFunc(events, func(a, b RowEvent) int { return a.At.Compare(b.At) })
	return events
}
