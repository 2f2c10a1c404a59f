package fakehub

import (
	"net/http"
	"strconv"
	"time"
)

// limit counts requests in windows that start with their first request.
type limit struct {
	perMinute int
	enforced  bool
	used      int
	reset     time.Time
}

// AnnounceLimit puts a per-minute limit in the X-RateLimit headers of every reply,
// but serves the requests that exceed it. Zero, the default, sends no such headers.
func (h *Hub) AnnounceLimit(perMinute int) { h.setLimit(limit{perMinute: perMinute}) }

// EnforceLimit is AnnounceLimit, with 429 for the requests that exceed the limit.
func (h *Hub) EnforceLimit(perMinute int) { h.setLimit(limit{perMinute: perMinute, enforced: true}) }

func (h *Hub) setLimit(l limit) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.limit = l
}

func (l *limit) admit(header http.Header) bool {
	if l.perMinute == 0 {
		return true
	}
	now := time.Now()
	if !now.Before(l.reset) {
		l.used, l.reset = 0, now.Add(time.Minute).Truncate(time.Second)
	}
	l.used++
	header.Set("X-RateLimit-Limit", strconv.Itoa(l.perMinute))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(max(l.perMinute-l.used, 0)))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(l.reset.Unix(), 10))
	if l.enforced && l.used > l.perMinute {
		header.Set("Retry-After", strconv.FormatInt(l.reset.Unix()-now.Unix(), 10))
		return false
	}
	return true
}
