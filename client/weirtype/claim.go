package weirtype

import (
	"encoding/json"
	"errors"
	"time"
	"unicode/utf8"
)

// ClaimRequest requests digests to scan.
type ClaimRequest struct {
	// Scanner may be empty if only one is configured.
	Scanner string `json:"scanner,omitempty" doc:"Required when several scanners are configured."`
	// Sources limits the claims to these. Empty means every source, and is
	// rejected while both image sources and external sources are running.
	Sources []string `json:"sources,omitempty" doc:"Only these sources. The default is all; required when image sources and external sources both run."`
	// Owner identifies the lease holder to operators.
	Owner string `json:"owner,omitempty" doc:"Shown to operators. The default is the token's name."`
	// Limit is the maximum number of claims to return; 0 means 1.
	Limit int `json:"limit,omitempty" doc:"The maximum number of claims. The default is 1."`
	// Lease is DefaultLease if 0.
	Lease time.Duration `json:"-"`
	// Wait is how long to wait for work if none is due.
	Wait time.Duration `json:"-"`
}

// Claim is a row leased to the caller.
type Claim struct {
	Lease
	Target string `json:"target,omitempty" doc:"What to scan. Ignored in a request."`
	Source string `json:"source,omitempty" doc:"Ignored in a request."`
	// ImagePlatform is, for example, linux/arm64. It is empty if the platform is unknown.
	ImagePlatform string `json:"image_platform,omitempty" doc:"Absent if unknown. Ignored in a request."`
	// InputSHA256 names the report that a chained scanner reads. It is empty for other scanners.
	InputSHA256 string `json:"input_sha256,omitempty" doc:"The report that a chained scanner reads. Ignored in a request."`
	// Attempt counts from 1.
	Attempt int `json:"attempt,omitempty" doc:"Counts from 1. Ignored in a request."`
}

// Outcome is how a claim ends. None of them makes a row cold.
type Outcome string

// The outcomes.
const (
	// Done stores the result and finishes the row.
	Done Outcome = "done"
	// Retry counts an attempt and defers the row, or fails it at the attempt limit.
	Retry Outcome = "retry"
	// Failed marks the row failed without further attempts.
	Failed Outcome = "failed"
	// Released returns the row to the queue without counting an attempt.
	Released Outcome = "released"
)

// Ack ends one claim.
type Ack struct {
	Lease
	Outcome Outcome
	// Result is any JSON value, or empty.
	Result json.RawMessage
	// ReportSHA256 names an uploaded report, or is empty.
	ReportSHA256 string
	// Delay is the minimum time until a released or retried row is due again.
	Delay time.Duration
}

// NewReleaseAcks returns the acknowledgements that release claims with attempts unchanged.
func NewReleaseAcks(claims []Claim) []Ack {
	acks := make([]Ack, len(claims))
	for i, claim := range claims {
		acks[i] = Ack{Lease: claim.Lease, Outcome: Released}
	}
	return acks
}

// Lease names one claim on a row. The token is the fence: it is random, new for
// every claim, and needed for everything done under that claim.
type Lease struct {
	ID    int64  `json:"id,string"`
	Token string `json:"token" doc:"New for every claim."`
}

// Receipt lists the ids in a batch whose lease was valid, and those whose lease was stale.
type Receipt struct {
	Accepted []int64
	Rejected []int64
}

// CheckResult rejects a result that is not JSON in UTF-8 of at most MaxResultBytes.
func CheckResult(result json.RawMessage) error {
	switch {
	case len(result) > MaxResultBytes:
		return Invalidf("the result is %d bytes; the limit is %d, so upload larger output as a report", len(result), MaxResultBytes)
	case len(result) > 0 && (!json.Valid(result) || !utf8.Valid(result)):
		return Invalidf("the result is not JSON in UTF-8")
	}
	return nil
}

// RemainingWork summarizes one scanner's unfinished rows.
type RemainingWork struct {
	// Outstanding means that a drain must continue.
	Outstanding bool `json:"outstanding" doc:"Whether a digest is due or leased, or a live node is resolving anchors or running a backfill."`
	// Deferred is the number of deferred digests per source.
	Deferred map[string]int64 `json:"deferred,omitempty" doc:"The number of deferred digests per source."`
}

// ProbeRequest requests a target on which to test a scanner after consecutive failures.
type ProbeRequest struct {
	Scanner string   `json:"scanner,omitempty" doc:"Required when several scanners are configured."`
	Sources []string `json:"sources,omitempty" doc:"Only these sources. The default is all."`
	// Owner, if set, keeps the worker listed as live while it makes no claims.
	Owner string `json:"owner,omitempty" doc:"The owner of the worker's claims."`
	// FailedIDs are never selected, and their repositories are selected last.
	FailedIDs []int64 `json:"failed_ids,omitempty" doc:"Rows that have just failed."`
	// PreferredID is selected first, unless it is 0.
	PreferredID int64 `json:"preferred_id,omitempty" doc:"A row on which the scanner last succeeded."`
	// PreferScanned selects a previously scanned target before a waiting one.
	PreferScanned bool `json:"prefer_scanned,omitempty" doc:"Select a scanned target before a waiting one."`
}

// Probe is the response to a ProbeRequest.
type Probe struct {
	// Claim has no Token: the row is not leased. It is nil if no target is available.
	Claim *Claim `json:"claim,omitempty" doc:"Not leased, so its token is empty. Absent if no target is available."`
	// RateLimited means that the source's scan.max_per_hour allows no scan now.
	RateLimited bool `json:"rate_limited,omitempty" doc:"scan.max_per_hour allows no scan now; ask again later."`
}

// ErrSourcesRequired means that a request named no sources while both image sources and external sources are running.
var ErrSourcesRequired = errors.New("the sources must be named")
