package apiclient

import (
	"context"
	"iter"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

// CreateToken calls POST /tokens.
func (c *Client) CreateToken(ctx context.Context, request weirtype.TokenRequest) (weirtype.IssuedToken, error) {
	return c.post[weirtype.IssuedToken](ctx, "/tokens", request)
}

// ListTokens calls GET /tokens.
func (c *Client) ListTokens(ctx context.Context) iter.Seq2[weirtype.Token, error] {
	return c.list[weirtype.Token](ctx, "/tokens", nil)
}

// RevokeToken calls POST /tokens/revoke.
func (c *Client) RevokeToken(ctx context.Context, token string) (weirtype.Token, error) {
	return c.post[weirtype.Token](ctx, "/tokens/revoke", weirtype.RevokeTokenRequest{Token: token})
}

// CreateLoginLink calls POST /logins.
func (c *Client) CreateLoginLink(ctx context.Context, request weirtype.LoginLinkRequest) (weirtype.LoginLink, error) {
	return c.post[weirtype.LoginLink](ctx, "/logins", request)
}

// RevokeLogins calls POST /logins/revoke.
func (c *Client) RevokeLogins(ctx context.Context) (weirtype.RevokedLogins, error) {
	return c.call[weirtype.RevokedLogins](ctx, http.MethodPost, "/logins/revoke", nil)
}
