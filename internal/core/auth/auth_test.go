package auth_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

const server = "https://weir.test:8443"

func newBearerRequest(t *testing.T, secret string) *http.Request {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, server, nil)
	r.Header.Set("Authorization", "Bearer "+secret)
	return r
}

// logIn returns a request from the browser that has logged in with secret.
func logIn(t *testing.T, authenticator *auth.Authenticator, secret string) (*http.Request, error) {
	r, w := httptest.NewRequestWithContext(t.Context(), http.MethodPost, server, nil), httptest.NewRecorder()
	err := authenticator.Login(w, r, secret)
	for _, cookie := range w.Result().Cookies() {
		require.True(t, cookie.HttpOnly && cookie.Secure && cookie.SameSite == http.SameSiteLaxMode)
		r.AddCookie(cookie)
	}
	return r, err
}

func identifyCaller(authenticator *auth.Authenticator, r *http.Request) string {
	ctx, finish, err := authenticator.Authenticate(r)
	if err != nil {
		return err.Error()
	}
	defer finish()
	return auth.GetPrincipal(ctx).Name + " " + string(auth.GetPrincipal(ctx).Role)
}

func createLinkSecret(t *testing.T, pool *pgxpool.Pool) string {
	link, err := auth.CreateLink(t.Context(), pool, server, weirtype.RoleOperator, "auditor")
	require.NoError(t, err)
	u, err := url.Parse(link)
	require.NoError(t, err)
	return u.Query().Get(auth.LinkParameter)
}

func TestRevokeToken_EndsItsSessions(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	authenticator := auth.NewAuthenticator(pool)

	for _, identifier := range []string{"1", "name", "secret"} {
		token, err := auth.CreateToken(t.Context(), pool, weirtype.TokenRequest{Role: weirtype.RoleViewer, Name: "name"})
		require.NoError(t, err)
		browser, err := logIn(t, authenticator, " "+token.Secret+"\n")
		require.NoError(t, err)
		require.Equal(t, "token:name viewer", identifyCaller(authenticator, newBearerRequest(t, token.Secret)))
		require.Equal(t, "token:name viewer", identifyCaller(authenticator, browser))

		_, err = auth.CreateToken(t.Context(), pool, weirtype.TokenRequest{Role: weirtype.RoleViewer, Name: "name"})
		require.ErrorContains(t, err, "already")

		if identifier == "secret" {
			identifier = token.Secret
		}
		revoked, err := auth.RevokeToken(t.Context(), pool, identifier)
		require.NoError(t, err)
		require.Equal(t, token.ID, revoked.ID)
		require.NotNil(t, revoked.LastUsedAt)
		require.Equal(t, weirtype.ErrUnauthenticated.Error(), identifyCaller(authenticator, newBearerRequest(t, token.Secret)))
		require.Equal(t, weirtype.ErrUnauthenticated.Error(), identifyCaller(authenticator, browser))
	}
	_, err := auth.RevokeToken(t.Context(), pool, "other")
	require.ErrorAs(t, err, new(*weirtype.InvalidError))
}

func TestRevokeToken_CancelsActiveRequest(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	authenticator := auth.NewAuthenticator(pool)
	authenticate := func(name string) context.Context {
		token, err := auth.CreateToken(t.Context(), pool, weirtype.TokenRequest{Role: weirtype.RoleScanner, Name: name})
		require.NoError(t, err)
		ctx, finish, err := authenticator.Authenticate(newBearerRequest(t, token.Secret))
		require.NoError(t, err)
		t.Cleanup(finish)
		return ctx
	}
	revoked, kept := authenticate("revoked"), authenticate("kept")

	_, err := auth.RevokeToken(t.Context(), pool, "revoked")
	require.NoError(t, err)
	require.ErrorIs(t, authenticator.Recheck(context.WithoutCancel(revoked)), weirtype.ErrUnauthenticated)
	testutil.WaitUntil(t, "the request to be cancelled", func() bool { return revoked.Err() != nil })
	require.ErrorIs(t, context.Cause(revoked), weirtype.ErrUnauthenticated)
	require.NoError(t, authenticator.Recheck(kept))
}

func TestLoginLink_OpensOneSession(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	authenticator := auth.NewAuthenticator(pool)
	secret := createLinkSecret(t, pool)
	require.Equal(t, weirtype.ErrUnauthenticated.Error(), identifyCaller(authenticator, newBearerRequest(t, secret)), "a link secret is not a bearer token")

	var (
		browsers sync.WaitGroup
		admitted atomic.Int32
	)
	for range 8 {
		browsers.Go(func() {
			if browser, _ := logIn(t, authenticator, secret); identifyCaller(authenticator, browser) == "login:auditor operator" {
				admitted.Add(1)
			}
		})
	}
	browsers.Wait()
	require.EqualValues(t, 1, admitted.Load())

	ended, err := auth.RevokeLogins(t.Context(), pool)
	require.NoError(t, err)
	require.EqualValues(t, 1, ended)
}

func TestCredentials_ExpireAndAreStoredHashed(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	authenticator := auth.NewAuthenticator(pool)
	token, err := auth.CreateToken(t.Context(), pool, weirtype.TokenRequest{Role: weirtype.RoleOperator, LifetimeSeconds: 3600})
	require.NoError(t, err)
	unused := createLinkSecret(t, pool)
	browser, err := logIn(t, authenticator, createLinkSecret(t, pool))
	require.NoError(t, err)

	var stored string
	require.NoError(t, pool.QueryRow(t.Context(), "SELECT string_agg(c::text || encode(hash, 'escape'), '') FROM weir.credentials c").Scan(&stored))
	for _, secret := range []string{token.Secret, unused, browser.Cookies()[0].Value} {
		require.NotContains(t, stored, secret)
	}

	_, err = pool.Exec(t.Context(), "UPDATE weir.credentials SET expires_at = expires_at - $1::interval", weirtype.SessionLifetime)
	require.NoError(t, err)
	require.Equal(t, weirtype.ErrUnauthenticated.Error(), identifyCaller(authenticator, newBearerRequest(t, token.Secret)))
	require.Equal(t, weirtype.ErrUnauthenticated.Error(), identifyCaller(authenticator, browser))
	_, err = logIn(t, authenticator, unused)
	require.ErrorIs(t, err, weirtype.ErrUnauthenticated)
}
