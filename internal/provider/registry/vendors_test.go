package registry_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/providertest"
	"github.com/weirq/weir/internal/testutil/registrytest"
)

func listRepositories(t *testing.T, driver provider.Driver, pattern string) (names []string, err error) {
	t.Helper()
	for at := (&provider.Position{Number: 1}); at != nil; {
		page, err := driver.Repositories(t.Context(), pattern, *at)
		if err != nil {
			return names, err
		}
		names, at = append(names, page.Names...), page.Next
	}
	return names, nil
}

func TestVendors_ListEveryRepositoryTagAndImage(t *testing.T) {
	t.Parallel()
	for vendor, emulate := range registrytest.Vendors() {
		t.Run(vendor, func(t *testing.T) {
			t.Parallel()
			r := registrytest.Start(t)
			repositories := []string{app, "team/db", "team/web"}
			for _, name := range append([]string{"other/app"}, repositories[1:]...) {
				r.PushImage(name, "latest", name, amd64)
			}
			expected := map[string][]provider.Image{}
			for i := range 4 {
				tag := fmt.Sprint("v", i)
				expected[tag] = []provider.Image{{Digest: r.PushImage(app, tag, tag, amd64).Digest.String(), Platform: amd64}}
			}
			amd, arm := r.PushImage(app, "", "multi", amd64), r.PushImage(app, "", "multi", arm64)
			r.PushIndex(app, "multi", amd, arm)
			expected["multi"] = []provider.Image{{Digest: amd.Digest.String(), Platform: amd64}, {Digest: arm.Digest.String(), Platform: arm64}}
			emulate(r)
			driver := newDriver(t, r)

			names, err := listRepositories(t, driver, "team/*")
			require.NoError(t, err)
			require.ElementsMatch(t, repositories, names)

			actual := map[string][]provider.Image{}
			for name, tag := range requireTags(t, driver) {
				actual[name] = tag.Images
			}
			require.Equal(t, expected, actual)

			_, err = collectTags(t, driver, providertest.TagRequest{Repository: app, Tag: "absent"})
			require.EqualError(t, err, "not_found (HTTP 404)")
		})
	}
}

func TestChallenge_AddedScopeCostsOneRequestAndNoLogin(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	r.PushImage(app, "latest", "one", amd64)
	r.EmulateACR()
	driver := newDriver(t, r)
	require.Len(t, requireTags(t, driver), 1)
	requestCount := r.Count("")
	require.Equal(t, 2, r.Count("/tags/list"))
	require.Equal(t, 2, requestCount-r.Count("/team/app/"), "one challenge and one credential check")

	require.Len(t, requireTags(t, driver), 1)
	require.Equal(t, 3, r.Count("/tags/list"))
}

func TestPullPolicy_KeepsItsStatusAndHasItsOwnRemedy(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	r.EmulateHarbor()
	_, err := collectTags(t, newDriver(t, r), providertest.TagRequest{Repository: app, Tag: "vulnerable"})
	require.EqualError(t, err, "policy_denied (HTTP 412)")
	require.Contains(t, provider.AsFailure(err).Remedy(), "pull policy")
}

func TestAnonymous_PrivateRepositoryFailsAlone(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
	t.Setenv("DOCKER_AUTH_CONFIG", "")
	for name, protect := range map[string]func(*registrytest.Registry){
		"harbor": (*registrytest.Registry).EmulateHarbor,
		"public /v2/": func(r *registrytest.Registry) {
			r.Intercept("/v2/private/", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				w.Header().Set("WWW-Authenticate", `Basic realm="proxy"`)
				w.WriteHeader(http.StatusUnauthorized)
			})
		},
	} {
		r := registrytest.Start(t)
		r.PushImage(app, "latest", "one", amd64)
		protect(r)
		source := newSource(t, r)
		source.Accounts = nil
		driver := newDriverForSource(t, r, source)
		for range 2 {
			require.Len(t, requireTags(t, driver), 1, name)
			_, err := collectTags(t, driver, providertest.TagRequest{Repository: "private/app"})
			require.EqualError(t, err, "forbidden (HTTP 401)", name)
		}
	}
}

func TestTokenService_FailuresNameTheCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, setting, expected string
		status, requestCount    int
	}{
		{"another plain host", "allow_http: false", "token_service", http.StatusOK, 0},
		{"missing", "allow_http: true", "token_service (HTTP 404)", http.StatusNotFound, 1},
		{"unavailable", "allow_http: true", "server_error (HTTP 502)", http.StatusBadGateway, 1},
		{"wrong password", "allow_http: true", "credential_refused (HTTP 403)", http.StatusForbidden, 1},
	} {
		r, service := registrytest.Start(t), registrytest.Start(t)
		requireTokens(r, service)
		service.StubResponse("/token", c.status, "")
		account := fmt.Sprintf("accounts: [{username: u, token_file: %q}]", hubtest.TokenFile(t, "secret"))
		_, err := collectTags(t, newDriver(t, r, c.setting, account), providertest.TagRequest{Repository: app})
		require.EqualError(t, err, c.expected, c.name)
		require.True(t, provider.AsFailure(err).Login, c.name)
		require.Equal(t, c.requestCount, service.Count("/token"), c.name)
	}
}
