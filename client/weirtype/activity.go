package weirtype

import "time"

// ActivityRequest selects the intervals of a chart.
type ActivityRequest struct {
	// Source is empty for every source.
	Source string
	// Since is the start of the first interval, and Step the length of each.
	Since time.Time
	Step  time.Duration
}

// Activity counts the repositories found and resolved, and the digests scanned, in one interval.
type Activity struct {
	Start                    time.Time
	Found, Resolved, Scanned int64
}
