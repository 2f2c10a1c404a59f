package client_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
)

func TestContract_Tokens(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx := t.Context()
		request := client.TokenRequest{Role: weirtype.RoleCI, Name: "deploy", LifetimeSeconds: 60, Sources: []string{"hub", "ci", "hub"}}
		issued, err := in.CreateToken(ctx, request)
		require.NoError(t, err)
		require.Equal(t, client.Scope{Sources: []string{"ci", "hub"}}, issued.Scope)
		require.Equal(t, 60.0, issued.ExpiresAt.Sub(issued.CreatedAt).Seconds())
		_, err = in.CreateToken(ctx, request)
		requireInvalid(t, err, `a token named "deploy" already`)
		_, err = in.CreateToken(ctx, client.TokenRequest{Role: weirtype.RoleScanner, Scanners: []string{"typo"}})
		require.ErrorIs(t, err, weirtype.ErrUnknownScanner)
		_, err = in.CreateToken(ctx, client.TokenRequest{Role: "root"})
		requireInvalid(t, err, `no role "root"`)

		revoked, err := in.RevokeToken(ctx, issued.Secret)
		require.NoError(t, err)
		require.NotNil(t, revoked.RevokedAt)
		var tokens []client.Token
		for token, err := range in.ListTokens(ctx) {
			require.NoError(t, err)
			tokens = append(tokens, token)
		}
		require.Equal(t, revoked, tokens[len(tokens)-1])
	})
}

func TestContract_LoginLinks(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		request := client.LoginLinkRequest{Role: weirtype.RoleAuditor, Name: "me", ServerURL: "https://weir.test"}
		link, err := in.CreateLoginLink(t.Context(), request)
		require.NoError(t, err)
		require.Contains(t, link, "https://weir.test/login?code=weir_")
		request.Role = weirtype.RoleCI
		_, err = in.CreateLoginLink(t.Context(), request)
		requireInvalid(t, err, "must be viewer, auditor or operator")

		count, err := in.RevokeLogins(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, 1, count)
	})
}
