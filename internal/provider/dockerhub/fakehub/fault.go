package fakehub

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// Bodies that providers have sent with a 200 instead of a listing.
const (
	HTML        = "<!doctype html><html><body><h1>Checking your browser</h1></body></html>"
	EmptyObject = "{}"
)

// Fault says how to alter a response. Its fields combine; a field with the zero
// value changes nothing.
type Fault struct {
	// Times is how many requests to affect. Zero means until the fault is cleared.
	Times int
	// Block holds each request until the fault is cleared or the client disconnects.
	Block bool
	// Status replaces the status, and Body the body. A Body alone comes with a 200.
	Status int
	Body   string
	// Header is set on the reply.
	Header map[string]string
	// PageSize is used instead of the request's page_size.
	PageSize int
	// CutOff closes the connection halfway through the body.
	CutOff bool
	// Oversized pads the body, still valid JSON, with 64 MiB of spaces.
	Oversized bool
	// Drop closes the connection without a reply.
	Drop bool
}

// Injection is an active Fault.
type Injection struct {
	Fault
	hub     *Hub
	match   Match
	hits    atomic.Int64
	reached chan struct{}
	cleared chan struct{}
	once    sync.Once
}

// Inject alters the responses to the requests that m matches. Where several faults
// match, the oldest that is not exhausted applies.
func (h *Hub) Inject(m Match, f Fault) *Injection {
	in := &Injection{Fault: f, hub: h, match: m, reached: make(chan struct{}), cleared: make(chan struct{})}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.faults = append(h.faults, in)
	return in
}

// ClearFaults clears every fault.
func (h *Hub) ClearFaults() {
	h.mu.Lock()
	faults := slices.Clone(h.faults)
	h.mu.Unlock()
	for _, in := range faults {
		in.Clear()
	}
}

// Clear ends the fault and releases the requests that it blocks.
func (in *Injection) Clear() {
	in.hub.mu.Lock()
	defer in.hub.mu.Unlock()
	in.hub.faults = slices.DeleteFunc(in.hub.faults, func(other *Injection) bool { return other == in })
	in.once.Do(func() { close(in.cleared) })
}

// Hits is how many requests have matched the fault.
func (in *Injection) Hits() int { return int(in.hits.Load()) }

// Reached is closed when the first request matches the fault.
func (in *Injection) Reached() <-chan struct{} { return in.reached }

// findFault returns a fault that changes nothing when none matches.
func (h *Hub) findFault(r Request) *Injection {
	for _, in := range h.faults {
		if in.match.matches(r) && (in.Times == 0 || in.Hits() < in.Times) {
			if in.hits.Add(1) == 1 {
				close(in.reached)
			}
			return in
		}
	}
	return &Injection{}
}

// wait reports whether the client is still connected.
func (in *Injection) wait(ctx context.Context) bool {
	if !in.Block {
		return true
	}
	select {
	case <-in.cleared:
		return true
	case <-ctx.Done():
		return false
	}
}

func (f *Fault) rewrite(header http.Header, status int, body []byte) (int, []byte) {
	if f.Status != 0 || f.Body != "" {
		status, body = cmp.Or(f.Status, http.StatusOK), []byte(f.Body)
	}
	if strings.HasPrefix(f.Body, "<") {
		header.Set("Content-Type", "text/html")
	}
	for name, value := range f.Header {
		header.Set(name, value)
	}
	return status, body
}

func (f *Fault) send(w http.ResponseWriter, status int, body []byte) {
	if f.Drop {
		panic(http.ErrAbortHandler)
	}
	if !f.Oversized {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	if f.CutOff {
		// The server closes a connection whose reply is shorter than its Content-Length.
		body = body[:len(body)/2]
	}
	w.WriteHeader(status)
	_, err := w.Write(body)
	if f.Oversized {
		padding := bytes.Repeat([]byte(" "), 1<<20)
		for i := 0; i < 64 && err == nil; i++ {
			_, err = w.Write(padding)
		}
	}
}
