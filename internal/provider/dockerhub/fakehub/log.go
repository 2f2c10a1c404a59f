package fakehub

import (
	"slices"
	"time"
)

// logSize is how many of the latest requests a Hub keeps at least.
const logSize = 50_000

// Request is an entry in the Hub's log.
type Request struct {
	// At is when the request arrived.
	At       time.Time
	Endpoint Endpoint
	// Query is the search term or the namespace.
	Query string
	// Repository, such as library/nginx, and Tag are set for the Tags endpoint.
	Repository string
	Tag        string
	Page       int
	PageSize   int
	// Bearer is empty when the request had no Authorization header.
	Bearer string
	// Account is who tried to log in, or whose bearer was sent.
	Account string
	// Status is 0 until the Hub answers.
	Status int
}

// Match selects requests. A field left at zero matches anything.
type Match struct {
	Endpoint   Endpoint
	Query      string
	Repository string
	Account    string
	Page       int
	// FromPage matches that page and all later ones.
	FromPage int
}

func (m Match) matches(r Request) bool {
	return isUnsetOrEqual(m.Endpoint, r.Endpoint) && isUnsetOrEqual(m.Query, r.Query) && isUnsetOrEqual(m.Account, r.Account) &&
		(m.Repository == "" || qualifyName(m.Repository) == r.Repository) && isUnsetOrEqual(m.Page, r.Page) && r.Page >= m.FromPage
}

func isUnsetOrEqual[T comparable](expected, actual T) bool {
	var zero T
	return expected == zero || expected == actual
}

// Requests returns the logged requests that m matches, oldest first. The log
// holds at least the latest 50,000.
func (h *Hub) Requests(m Match) []Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	var found []Request
	for _, r := range h.log {
		if m.matches(*r) {
			found = append(found, *r)
		}
	}
	return found
}

// Pages returns the page numbers of the logged requests for a search term or
// namespace, in the order in which they arrived.
func (h *Hub) Pages(query string) []int {
	var pages []int
	for _, r := range h.Requests(Match{Query: query}) {
		pages = append(pages, r.Page)
	}
	return pages
}

// Count is how many requests have reached an endpoint, however many the log holds.
func (h *Hub) Count(endpoint Endpoint) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.served[endpoint]
}

// ResetLog empties the log and zeroes the counts.
func (h *Hub) ResetLog() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.log = nil
	clear(h.served)
}

func (h *Hub) record(r Request) *Request {
	if len(h.log) == 2*logSize {
		h.log = slices.Delete(h.log, 0, logSize)
	}
	h.log = append(h.log, &r)
	h.served[r.Endpoint]++
	return &r
}
