// Package fakehub is a fake of the Docker Hub API: login, search,
// namespaces, tags and rate limits, with injectable faults. Tests, benchmarks and
// `weir demo` serve it on loopback. It holds no manifests and no layers.
package fakehub

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Endpoint is one of the Hub's routes.
type Endpoint string

// The routes. Tags covers both the list and a single tag; Unknown is any other path.
const (
	Login     Endpoint = "login"
	Search    Endpoint = "search"
	Namespace Endpoint = "namespace"
	Tags      Endpoint = "tags"
	Unknown   Endpoint = "unknown"
)

// Hub is the fake server. Its methods may be called while it serves.
type Hub struct {
	routes *http.ServeMux

	mu             sync.Mutex
	accounts       map[string]string
	bearers        map[string]bearer
	bearerLifetime time.Duration
	searches       map[string][]string
	totals         map[string]int
	repositories   map[string][]Tag
	generated      int
	limit          limit
	faults         []*Injection
	log            []*Request
	served         map[Endpoint]int
}

// New returns a Hub with no accounts, no contents and no rate limit.
func New() *Hub {
	h := &Hub{
		routes:         http.NewServeMux(),
		accounts:       map[string]string{},
		bearers:        map[string]bearer{},
		bearerLifetime: 10 * time.Minute,
		searches:       map[string][]string{},
		totals:         map[string]int{},
		repositories:   map[string][]Tag{},
		served:         map[Endpoint]int{},
	}
	h.addRoute("POST /v2/auth/token", Login, h.login)
	h.addRoute("GET /v2/search/repositories/{$}", Search, h.search)
	h.addRoute("GET /v2/namespaces/{namespace}/repositories", Namespace, h.namespace)
	h.addRoute("GET /v2/namespaces/{namespace}/repositories/{name}/tags", Tags, h.tags)
	h.addRoute("GET /v2/namespaces/{namespace}/repositories/{name}/tags/{tag}", Tags, h.tag)
	h.addRoute("/", Unknown, func(*call) reply { return newNotFoundReply() })
	return h
}

// ServeHTTP answers as Docker Hub would, except that it rejects anonymous callers.
func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.routes.ServeHTTP(w, r) }

// call is a request with its parsed parameters.
type call struct {
	Request
	raw    *http.Request
	secret string
}

type reply struct {
	status int
	body   any
}

func newErrorReply(status int, detail string) reply {
	return reply{status, map[string]string{"detail": detail}}
}

func newNotFoundReply() reply { return newErrorReply(http.StatusNotFound, "no such object") }

// addRoute wraps a handler, which runs under the Hub's lock, in the log, the faults,
// the rate limit and the bearer check.
func (h *Hub) addRoute(pattern string, endpoint Endpoint, handle func(*call) reply) {
	h.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c := readCall(endpoint, r)
		entry, fault := h.recordCall(c)
		if !fault.wait(r.Context()) {
			return
		}
		if fault.PageSize > 0 {
			c.PageSize = fault.PageSize
		}
		response := h.handleCall(c, w.Header(), handle)
		body, _ := json.Marshal(response.body) // maps and structs of strings and numbers
		w.Header().Set("Content-Type", "application/json")
		status, body := fault.rewrite(w.Header(), response.status, body)

		h.mu.Lock()
		entry.Status = status
		h.mu.Unlock()
		fault.send(w, status, body)
	})
}

func (h *Hub) recordCall(c *call) (*Request, *Injection) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c.At = time.Now()
	if c.Endpoint != Login {
		c.Account = h.bearers[c.Bearer].account
	}
	return h.record(c.Request), h.findFault(c.Request)
}

func (h *Hub) handleCall(c *call, header http.Header, handle func(*call) reply) reply {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case !h.limit.admit(header):
		return newErrorReply(http.StatusTooManyRequests, "too many requests")
	case c.Endpoint != Login && !h.bearers[c.Bearer].expires.After(c.At):
		return newErrorReply(http.StatusUnauthorized, "the bearer is missing or has expired")
	default:
		return handle(c)
	}
}

func readCall(endpoint Endpoint, r *http.Request) *call {
	params := r.URL.Query()
	parseParameter := func(name string, fallback int) int {
		if n, err := strconv.ParseInt(params.Get(name), 10, 32); err == nil && n > 0 {
			return int(n)
		}
		return fallback
	}
	c := &call{raw: r,
		Endpoint: endpoint,
		Page:     parseParameter("page", 1),
		PageSize: min(parseParameter("page_size", defaultPageSize), maxPageSize),
		Bearer:   strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
	switch endpoint {
	case Login:
		c.Account, c.secret = readLogin(r)
		c.Page, c.PageSize = 0, 0 // so that a match on page 1 excludes logins
	case Search:
		c.Query = params.Get("query")
	case Namespace:
		c.Query = r.PathValue("namespace")
	case Tags:
		c.Repository = r.PathValue("namespace") + "/" + r.PathValue("name")
		c.Tag = r.PathValue("tag")
	case Unknown:
	}
	return c
}
