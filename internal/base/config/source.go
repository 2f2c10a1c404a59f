package config

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirq/weir/internal/base/ref"
)

// The drivers that a source can have.
const (
	DriverHubSearch    = "dockerhub-search"
	DriverHubNamespace = "dockerhub-namespace"
	DriverRegistry     = "registry"
	DriverExternal     = "external"
)

// Source is one origin of targets.
type Source struct {
	Name   string `json:"name"`
	Driver string `json:"driver"`
	// Enabled is the inner layer only; [Config.Enabled] checks both.
	Enabled  bool   `json:"enabled"`
	Platform string `json:"platform"`
	// URL has no trailing slash. It is empty for an external source.
	URL string `json:"url"`
	// AllowHTTP permits a URL with the scheme http on a host other than loopback.
	AllowHTTP bool `json:"allow_http,omitzero"`
	// CAFile is a PEM file of further authorities to trust, or empty.
	CAFile string `json:"ca_file"`
	// Accounts are in order of preference. A registry without any uses Docker's keychain.
	Accounts []Account `json:"accounts,omitempty"`
	// Queries are distinct, and in rotation order.
	Queries []string `json:"queries,omitempty"`
	// ExcludeRepositories are patterns of repository paths that are not listed, enqueued or rescanned.
	ExcludeRepositories []string `json:"exclude_repositories,omitempty"`
	// ExcludePattern is ExcludeRepositories as one regular expression, valid in Go and PostgreSQL,
	// that matches a repository with its host and any tag or digest. It is empty if they are.
	ExcludePattern string `json:"exclude_pattern,omitempty"`
	// RenamedFrom is the source's former name, whose rows it takes over, or empty.
	RenamedFrom string `json:"renamed_from,omitempty"`
	// MaxPages applies to search only; the other drivers list to the end.
	MaxPages int `json:"max_pages"`
	PageSize int `json:"page_size"`
	// PassInterval is the delay between two passes. It may be 0.
	PassInterval time.Duration `json:"pass_interval"`
	DeepInterval time.Duration `json:"deep_interval"`
	// RequestsPerMinute is at least 1.
	RequestsPerMinute int      `json:"requests_per_minute"`
	Retry             Retry    `json:"retry"`
	Resolver          Resolver `json:"resolver"`
	Scan              Scan     `json:"scan"`
	// Exceptions are the accepted gaps in coverage.
	Exceptions []Exception `json:"exceptions,omitempty"`
}

// Retry configures the discovery retry backlog.
type Retry struct {
	BackoffMin time.Duration `json:"backoff_min"`
	BackoffMax time.Duration `json:"backoff_max"`
	Lease      time.Duration `json:"lease"`
	PerTick    int           `json:"per_tick"`
}

// Resolver says which images of a repository are queued.
type Resolver struct {
	// MaxTags is how many tags are taken; 0 means all.
	MaxTags int `json:"max_tags"`
	// ImagePlatforms are os/architecture or os/architecture/variant; none means all.
	ImagePlatforms []string `json:"image_platforms,omitempty"`
	// IncludeTags and ExcludeTags are valid patterns for path.Match. No include
	// pattern means every tag, and an exclusion wins.
	IncludeTags []string `json:"include_tags,omitempty"`
	ExcludeTags []string `json:"exclude_tags,omitempty"`
	// RefreshInterval is how soon a resolved anchor is resolved again; 0 means off.
	RefreshInterval time.Duration `json:"refresh_interval"`
	// Concurrency is how many of the source's anchors are leased concurrently.
	Concurrency int `json:"concurrency"`
}

// Scan configures the claims on a source's digests.
type Scan struct {
	MaxAttempts int           `json:"max_attempts"`
	BackoffMin  time.Duration `json:"backoff_min"`
	BackoffMax  time.Duration `json:"backoff_max"`
	// MaxPerHour paces claims across all nodes; 0 means unlimited.
	MaxPerHour int `json:"max_per_hour"`
	// RescanInterval is how soon a scanned digest is scanned again; 0 means off.
	RescanInterval time.Duration `json:"rescan_interval"`
}

// RegistryHost is the host in the references that the source serves. It is empty
// for an external source.
func (s Source) RegistryHost() string {
	switch s.Driver {
	case DriverHubSearch, DriverHubNamespace:
		return ref.DockerHub
	case DriverRegistry:
		_, address, _ := strings.Cut(s.URL, "://")
		host, _ := ref.Host(address) // Parse has checked it.
		return host
	default:
		return ""
	}
}

// PolicyHash covers what changes the results of query, and nothing else: the
// driver, the endpoint, the page size and, for search, the page cap.
func (s Source) PolicyHash(query string) string {
	pageCap := 0
	if s.Driver == DriverHubSearch {
		pageCap = s.MaxPages
	}
	return hashFields(s.Driver, s.URL, fmt.Sprint(s.PageSize), fmt.Sprint(pageCap), query)
}

// QueryPolicyHash covers the platform and the set of exact queries, in any order.
func (s Source) QueryPolicyHash() string {
	return hashFields(append([]string{s.Platform}, slices.Sorted(slices.Values(s.Queries))...)...)
}

// hashFields relies on no field containing NUL, which Parse rejects.
func hashFields(fields ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(fields, "\x00"))))
}
