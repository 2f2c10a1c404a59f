// Package retryafter parses the value of Retry-After and of similar headers.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// A number this large is a unix time (2001 or later), not a count of seconds.
const firstUnixTime = 1e9

// Parse reads a count of seconds, a unix time or an HTTP date, as a delay from 0 to maxDelay after now.
func Parse(value string, now time.Time, maxDelay time.Duration) (delay time.Duration, ok bool) {
	seconds, err := strconv.ParseFloat(value, 64)
	switch {
	case err == nil && seconds >= firstUnixTime:
		seconds -= float64(now.Unix())
	case err == nil && seconds >= 0:
	default:
		date, err := http.ParseTime(value)
		if err != nil {
			return 0, false
		}
		seconds = date.Sub(now).Seconds()
	}
	return time.Duration(min(max(seconds, 0), maxDelay.Seconds()) * float64(time.Second)), true
}
