package weirtype

import "time"

// RetryCounts counts open retry work by status.
type RetryCounts struct {
	Pending int64 `json:"pending"`
	Leased  int64 `json:"leased"`
	Held    int64 `json:"held"`
}

// Add adds n to the count of status.
func (c *RetryCounts) Add(status string, n int64) {
	switch status {
	case RetryPending:
		c.Pending += n
	case RetryLeased:
		c.Leased += n
	case RetryHeld:
		c.Held += n
	}
}

// QueryState is the state of one query under its current policy.
type QueryState struct {
	Query    string `json:"query"`
	LastPass *Pass  `json:"last_pass"`
	// ListedAt is when the query was last read without a gap, or nil if it never was.
	ListedAt *time.Time `json:"listed_at"`
	// Failure is set if its latest pass failed or left a gap. For a listing driver,
	// a retry that lists the query completely clears it.
	Failure *QueryFailure `json:"failure"`
	// Incomplete is true from the start of a pass until one completes.
	Incomplete bool `json:"incomplete"`
	// Requested is true while a pass outside the rotation waits.
	Requested  bool       `json:"requested"`
	LastDeepAt *time.Time `json:"last_deep_at"`
	// NextDeepAt is when its next pass becomes a deep one: now, if it has had none.
	NextDeepAt time.Time `json:"next_deep_at"`
	// NewPerRequest is new repositories per provider request, over its last 20 passes.
	NewPerRequest float64     `json:"new_per_request"`
	Retries       RetryCounts `json:"retries"`
}

// QueryFailure describes why a query was not listed completely.
type QueryFailure struct {
	Category   string `json:"category"`
	HTTPStatus *int32 `json:"http_status"`
	// Passes counts the passes that failed consecutively. It is 0 if the gap became retry work.
	Passes int32 `json:"passes"`
	// BackoffUntil is when the rotation may try the query again after a failed pass.
	BackoffUntil *time.Time `json:"backoff_until"`
}
