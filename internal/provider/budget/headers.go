package budget

import (
	"net/http"
	"strconv"
	"time"

	"github.com/weirq/weir/internal/base/retryafter"
)

const (
	minPause     = time.Second
	defaultPause = time.Minute
	maxPause     = time.Hour
)

// rateLimit is what a reply's status and headers require. A zero field is absent.
type rateLimit struct {
	limit int32
	pause time.Duration
}

// parseRateLimit measures absolute times against the reply's Date, and against now only
// if it has none, so a difference between the clocks does not change the pause.
func parseRateLimit(status int, header http.Header, now time.Time) rateLimit {
	var d rateLimit
	if limit, err := strconv.ParseInt(header.Get("X-RateLimit-Limit"), 10, 32); err == nil && limit > 0 {
		d.limit = int32(limit)
	}
	mustPause := status == http.StatusTooManyRequests ||
		status == http.StatusServiceUnavailable && header.Get("Retry-After") != "" ||
		header.Get("X-RateLimit-Remaining") == "0"
	if !mustPause {
		return d
	}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	d.pause = defaultPause
	for _, name := range []string{"Retry-After", "X-Retry-After", "X-RateLimit-Reset"} {
		if delay, ok := retryafter.Parse(header.Get(name), now, maxPause); ok {
			d.pause = max(delay, minPause)
			break
		}
	}
	return d
}
