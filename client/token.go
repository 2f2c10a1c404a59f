package client

import (
	"context"
	"iter"

	"github.com/weirq/weir/client/weirtype"
)

type (
	// Role is the set of operations that a token may call. weirtype has its values.
	Role = weirtype.Role
	// Scope limits a token to scanners and sources.
	Scope = weirtype.Scope
	// Token describes a token, without its secret.
	Token = weirtype.Token
	// TokenRequest describes a token to create.
	TokenRequest = weirtype.TokenRequest
	// IssuedToken is a new token with its secret.
	IssuedToken = weirtype.IssuedToken
	// LoginLinkRequest describes a login link to create.
	LoginLinkRequest = weirtype.LoginLinkRequest
)

var (
	// ErrUnauthenticated means that the token is unknown, expired or revoked.
	ErrUnauthenticated = weirtype.ErrUnauthenticated
	// ErrForbidden means that the token's role or scope does not allow the call.
	ErrForbidden = weirtype.ErrForbidden
)

// CreateToken creates a token. Its secret cannot be read again.
func (c *Client) CreateToken(ctx context.Context, request TokenRequest) (IssuedToken, error) {
	return c.backend.CreateToken(ctx, request)
}

// ListTokens yields every token, revoked ones too, oldest first.
func (c *Client) ListTokens(ctx context.Context) iter.Seq2[Token, error] {
	return c.backend.ListTokens(ctx)
}

// RevokeToken revokes the token with that id, name or secret, and the logins that it opened. It is idempotent.
func (c *Client) RevokeToken(ctx context.Context, token string) (Token, error) {
	return c.backend.RevokeToken(ctx, token)
}

// CreateLoginLink returns a URL that logs one browser in, within [weirtype.LoginLinkLifetime].
func (c *Client) CreateLoginLink(ctx context.Context, request LoginLinkRequest) (string, error) {
	link, err := c.backend.CreateLoginLink(ctx, request)
	return link.URL, err
}

// RevokeLogins ends every browser session and unused login link, and returns their number.
func (c *Client) RevokeLogins(ctx context.Context) (int64, error) {
	revoked, err := c.backend.RevokeLogins(ctx)
	return revoked.Logins, err
}
