package api

import (
	"context"
	"iter"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

func (a *routes) addTokens() {
	a.registerJSON(route{"create-token", http.MethodPost, "/tokens", weirtype.RoleOperator, "Create a token"},
		func(ctx context.Context, in *body[weirtype.TokenRequest]) (weirtype.IssuedToken, error) {
			return a.Service.CreateToken(ctx, in.Body)
		})
	a.registerList(route{"list-tokens", http.MethodGet, "/tokens", weirtype.RoleOperator, "List the tokens, without their secrets"},
		func(ctx context.Context, _ *struct{}) iter.Seq2[weirtype.Token, error] {
			return a.Service.ListTokens(ctx)
		})
	a.registerJSON(route{"revoke-token", http.MethodPost, "/tokens/revoke", weirtype.RoleOperator, "Revoke a token; safe to repeat"},
		func(ctx context.Context, in *body[weirtype.RevokeTokenRequest]) (weirtype.Token, error) {
			return a.Service.RevokeToken(ctx, in.Body.Token)
		})
	a.registerJSON(route{"create-login-link", http.MethodPost, "/logins", weirtype.RoleOperator, "Create a link that logs one browser in"},
		func(ctx context.Context, in *body[weirtype.LoginLinkRequest]) (weirtype.LoginLink, error) {
			return a.Service.CreateLoginLink(ctx, in.Body)
		})
	a.registerJSON(route{"revoke-logins", http.MethodPost, "/logins/revoke", weirtype.RoleOperator, "End every browser login and unused link"},
		func(ctx context.Context, _ *struct{}) (weirtype.RevokedLogins, error) {
			return a.Service.RevokeLogins(ctx)
		})
}
