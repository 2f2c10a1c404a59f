package registry_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/registrytest"
)

// requireBasic returns the count of wrong credentials.
func requireBasic(r *registrytest.Registry) *atomic.Int32 {
	var failedLoginCount atomic.Int32
	r.Intercept("/v2/", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if registrytest.HasAccount(req) {
			next.ServeHTTP(w, req)
			return
		}
		if req.Header.Get("Authorization") != "" {
			failedLoginCount.Add(1)
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	return &failedLoginCount
}

// requireTokens has service issue tokens for anything but team/private. Changing
// the returned number revokes every token.
func requireTokens(r, service *registrytest.Registry) *atomic.Int32 {
	var generation atomic.Int32
	service.Intercept("/token", func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		scope := req.URL.Query().Get("scope")
		if !registrytest.HasAccount(req) || strings.Contains(scope, "private") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"access_token":"%d.%s","expires_in":300}`, generation.Load(), scope)
	})
	r.Intercept("/v2/", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		expected := fmt.Sprintf("Bearer %d.", generation.Load())
		if req.URL.Path != "/v2/" {
			expected += "repository:team/app:pull"
		}
		if req.Header.Get("Authorization") == expected {
			next.ServeHTTP(w, req)
			return
		}
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="test"`, getLocalhostURL(service)))
		w.WriteHeader(http.StatusUnauthorized)
	})
	return &generation
}

// getLocalhostURL returns the registry's URL with a host name instead of an IP address.
func getLocalhostURL(r *registrytest.Registry) string {
	return strings.Replace(r.URL, "127.0.0.1", "localhost", 1)
}

func TestToken_IsReusedUntilRejected(t *testing.T) {
	t.Parallel()
	r, service := registrytest.Start(t), registrytest.Start(t)
	generation := requireTokens(r, service)
	for i := range 10 {
		r.PushImage(app, fmt.Sprint("v", i), fmt.Sprint(i), amd64)
	}
	driver := newDriver(t, r, "url: "+getLocalhostURL(r))
	require.Len(t, requireTags(t, driver), 10)
	require.Len(t, requireTags(t, driver), 10)
	require.Equal(t, 1, service.Count("scope=repository"))

	generation.Add(1)
	require.Empty(t, requireTags(t, driver)["v3"].Skip)
	require.Equal(t, 2, service.Count("scope=repository"))
}

func TestLogin_DeniedRepositoryStartsNoCooldown(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	requireTokens(r, r)
	r.PushImage(app, "latest", "one", amd64)
	driver := newDriver(t, r, "url: "+getLocalhostURL(r))
	require.Equal(t, provider.Forbidden, requireFailureCategory(t, driver, "team/private"), "the token service denies")
	require.Equal(t, provider.Forbidden, requireFailureCategory(t, driver, "team/other"), "the registry denies")
	require.Len(t, requireTags(t, driver), 1)
}

func TestLogin_RejectedAccountIsReplacedByTheNext(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	failedLoginCount := requireBasic(r)
	r.PushImage(app, "latest", "one", amd64)
	second := hubtest.TokenFile(t, "also wrong")
	driver := newDriver(t, r, fmt.Sprintf("accounts: [{username: old, token_file: %q}, {username: %s, token_file: %q}]",
		hubtest.TokenFile(t, "wrong"), registrytest.Username, second))

	for range 3 {
		require.Equal(t, provider.CredentialRefused, requireFailureCategory(t, driver, app))
	}
	require.NoError(t, os.WriteFile(second, []byte(registrytest.Secret), 0o600))
	require.Len(t, requireTags(t, driver), 1)
	require.EqualValues(t, 2, failedLoginCount.Load())
}

func TestLogin_UnsetAccountDoesNotFallBackToAnonymous(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	driver := newDriver(t, r, "accounts: [{username: u, token_env: WEIR_TEST_NEVER_SET}]")
	require.Equal(t, provider.NoCredentials, requireFailureCategory(t, driver, app))
	require.Zero(t, r.Count(""))
}

// The keychain is found through the environment, so this test cannot be parallel.
func TestLogin_UsesCredentialHelperWithoutAccounts(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"HOME", "DOCKER_CONFIG", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "PATH"} {
		t.Setenv(name, dir)
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
	t.Setenv("DOCKER_AUTH_CONFIG", "")
	r := registrytest.Start(t)
	r.PushImage(app, "latest", "one", amd64)
	source := newSource(t, r)
	source.Accounts = nil
	driver := newDriverForSource(t, r, source)
	require.Len(t, requireTags(t, driver), 1, "an open registry needs no login")

	requireBasic(r)
	require.Equal(t, provider.NoCredentials, requireFailureCategory(t, driver, app))

	helper := fmt.Sprintf("#!/bin/sh\necho '{\"Username\":%q,\"Secret\":%q}'\n", registrytest.Username, registrytest.Secret)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "docker-credential-weirtest"), []byte(helper), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), fmt.Appendf(nil, `{"credHelpers":{%q:"weirtest"}}`, r.Host), 0o600))
	require.Len(t, requireTags(t, driver), 1)
}

func addRedirect(r *registrytest.Registry, text, origin string) {
	r.Intercept(text, func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		http.Redirect(w, req, origin+req.URL.Path, http.StatusTemporaryRedirect)
	})
}

func TestRedirect_DropsCredentials(t *testing.T) {
	t.Parallel()
	r, storage := registrytest.Start(t), registrytest.Start(t)
	r.PushImage(app, "latest", "one", arm64)
	storage.PushImage(app, "latest", "one", arm64)
	var leaked atomic.Int32
	storage.Intercept("", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		leaked.Add(int32(len(req.Header.Get("Authorization"))))
		next.ServeHTTP(w, req)
	})
	addRedirect(r, "/blobs/", storage.URL)
	requireBasic(r)

	require.Equal(t, arm64, requireTags(t, newDriver(t, r))["latest"].Images[0].Platform)
	require.Equal(t, 1, storage.Count("/blobs/"))
	require.Zero(t, leaked.Load())
}

func TestRedirect_TargetCannotNameTheTokenService(t *testing.T) {
	t.Parallel()
	r, other := registrytest.Start(t), registrytest.Start(t)
	requireTokens(other, other)
	addRedirect(r, "/tags/list", getLocalhostURL(other))
	require.Equal(t, provider.Forbidden, requireFailureCategory(t, newDriver(t, r, "url: "+getLocalhostURL(r)), app))
	require.Positive(t, other.Count("/tags/list"))
	require.Zero(t, other.Count("/token"))
}

func TestRedirect_HTTPSSourceNeverUsesPlainHTTP(t *testing.T) {
	t.Parallel()
	r, plain := registrytest.StartTLS(t), registrytest.Start(t)
	addRedirect(r, "/tags/list", plain.URL)
	require.Equal(t, provider.UnsafeRedirect, requireFailureCategory(t, newDriver(t, r), app))
	requireFailureCategory(t, newDriver(t, plain, "url: https://"+plain.Host), app)
	require.Zero(t, plain.Count(""))
}
