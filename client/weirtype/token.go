package weirtype

import (
	"slices"
	"time"
)

const (
	// LoginLinkLifetime is how long a login link can be used.
	LoginLinkLifetime = 15 * time.Minute
	// SessionLifetime is how long a browser's login lasts.
	SessionLifetime = 12 * time.Hour
)

// Scope limits a token to scanners and sources. An empty list means no limit.
type Scope struct {
	Scanners []string `json:"scanners,omitempty" doc:"The token is limited to these scanners."`
	Sources  []string `json:"sources,omitempty" doc:"The token is limited to these sources."`
}

// IsLimited reports whether s names a scanner or a source.
func (s Scope) IsLimited() bool { return len(s.Scanners)+len(s.Sources) > 0 }

// HasSource reports whether s permits the source with that name.
func (s Scope) HasSource(name string) bool {
	return len(s.Sources) == 0 || slices.Contains(s.Sources, name)
}

// HasScanner reports whether s permits the scanner with that name.
func (s Scope) HasScanner(name string) bool {
	return len(s.Scanners) == 0 || slices.Contains(s.Scanners, name)
}

// TokenRequest describes a token to create.
type TokenRequest struct {
	Role Role   `json:"role"`
	Name string `json:"name,omitempty" doc:"For lists and the audit trail. Generated if empty."`
	// LifetimeSeconds is 0 for a token that lasts until it is revoked.
	LifetimeSeconds float64 `json:"lifetime_seconds,omitempty" doc:"Without it, the token lasts until it is revoked."`
	Scope
}

// Token describes a token, without its secret.
type Token struct {
	ID        int64      `json:"id,string"`
	Name      string     `json:"name"`
	Role      Role       `json:"role"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt *time.Time `json:"expires_at"`
	RevokedAt *time.Time `json:"revoked_at"`
	// LastUsedAt is updated at most once a minute.
	LastUsedAt *time.Time `json:"last_used_at"`
	Scope
}

// IssuedToken is a new token. Its secret cannot be read again.
type IssuedToken struct {
	Secret string `json:"token"`
	Token
}

// RevokeTokenRequest names a token to revoke.
type RevokeTokenRequest struct {
	Token string `json:"token" doc:"The token's id, name or secret."`
}

// RevokedLogins counts the browser sessions and unused login links that were ended.
type RevokedLogins struct {
	Logins int64 `json:"logins"`
}

// LoginLinkRequest describes a login link to create.
type LoginLinkRequest struct {
	Role Role   `json:"role" doc:"viewer, auditor or operator."`
	Name string `json:"name" doc:"For the audit trail."`
	// ServerURL is the server as the browser reaches it. Empty means the node that started last.
	ServerURL string `json:"server_url,omitempty" doc:"The server as the browser reaches it. Default: the node that started last."`
}

// LoginLink logs one browser in.
type LoginLink struct {
	URL string `json:"url"`
}
