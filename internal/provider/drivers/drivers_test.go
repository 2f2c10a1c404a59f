package drivers_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/budget"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

func parseSources(t *testing.T, sources string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte("sources:\n" + sources))
	require.NoError(t, err)
	return cfg
}

func fetchFirstPage(t *testing.T, set *drivers.Set, cfg *config.Config, source string) error {
	t.Helper()
	driver, err := set.For(cfg, source)
	require.NoError(t, err)
	_, err = driver.Repositories(t.Context(), cfg.Sources[source].Queries[0], provider.Position{Number: 1})
	return err
}

func TestSet_SharesLoginBudgetAndCooldownPerHost(t *testing.T) {
	t.Parallel()
	pool, hub, otherHub := pgtest.Pool(t), hubtest.Start(t), hubtest.Start(t)
	cfg := parseSources(t, hub.Source("search", config.DriverHubSearch, "queries: [nginx]")+
		hub.Source("ours", config.DriverHubNamespace, "queries: [team]", "requests_per_minute: 900")+
		hub.Source("off", config.DriverHubNamespace, "queries: [team]", "requests_per_minute: 1", "enabled: false")+
		otherHub.Source("mirror", config.DriverHubSearch, "queries: [nginx]", "requests_per_minute: 500"))
	var seen []provider.Category
	set := drivers.New(pool, drivers.Options{Observe: func(host string, _ provider.Purpose, category provider.Category) {
		if host == hub.Host {
			seen = append(seen, category)
		}
	}})

	require.NoError(t, fetchFirstPage(t, set, cfg, "ours"))
	require.NoError(t, fetchFirstPage(t, set, cfg, "search"))
	require.Equal(t, 1, hub.Count(fakehub.Login))
	statuses, err := budget.Read(t.Context(), pool)
	require.NoError(t, err)
	require.Len(t, statuses, 1)
	require.Equal(t, 900, statuses[0].PerMinute)

	hub.Inject(fakehub.Match{}, fakehub.Fault{Status: 429, Times: 1})
	require.EqualError(t, fetchFirstPage(t, set, cfg, "search"), "rate_limited (HTTP 429)")
	require.EqualError(t, fetchFirstPage(t, set, cfg, "ours"), "cooldown")
	require.NoError(t, fetchFirstPage(t, set, cfg, "mirror"))
	require.Equal(t, []provider.Category{"", "", "", provider.RateLimited, provider.Cooldown}, seen)
}

func TestSet_CachesADriverUntilItsSettingsChange(t *testing.T) {
	t.Parallel()
	pool, hub := pgtest.Pool(t), hubtest.Start(t)
	set := drivers.New(pool, drivers.Options{})
	original := hub.Source("hub", config.DriverHubSearch, "queries: [nginx]")
	first, err := set.For(parseSources(t, original), "hub")
	require.NoError(t, err)
	again, err := set.For(parseSources(t, original), "hub")
	require.NoError(t, err)
	require.True(t, first == again)
	require.Empty(t, hub.Requests(fakehub.Match{}))

	require.NoError(t, fetchFirstPage(t, set, parseSources(t, original), "hub"))
	changed := hub.Source("hub", config.DriverHubSearch, "queries: [nginx]", "page_size: 7", "requests_per_minute: 700")
	require.NoError(t, fetchFirstPage(t, set, parseSources(t, changed), "hub"))
	require.Equal(t, 7, hub.Requests(fakehub.Match{Endpoint: fakehub.Search})[1].PageSize)
	require.Equal(t, 1, hub.Count(fakehub.Login))
	statuses, err := budget.Read(t.Context(), pool)
	require.NoError(t, err)
	require.Equal(t, 700, statuses[0].PerMinute)
}

func TestSet_AppliesTheBudgetToARegistry(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v2/_catalog" {
			fmt.Fprint(w, `{"repositories":["team/app"]}`)
		}
	}))
	t.Cleanup(server.Close)
	cfg := parseSources(t, fmt.Sprintf("  ours: {driver: registry, url: %q, queries: ['team/*'], accounts: [{username: u, token_file: %q}]}\n",
		server.URL, hubtest.TokenFile(t, "secret")))
	set := drivers.New(pool, drivers.Options{})
	require.NoError(t, fetchFirstPage(t, set, cfg, "ours"))

	_, err := pool.Exec(t.Context(), "UPDATE weir.budgets SET cooldown_until = now() + interval '1 hour'")
	require.NoError(t, err)
	require.EqualError(t, fetchFirstPage(t, set, cfg, "ours"), "cooldown")
}

func TestSet_HasNoDriverForExternalOrUnknownSources(t *testing.T) {
	t.Parallel()
	set, cfg := drivers.New(pgtest.Pool(t), drivers.Options{}), parseSources(t, "  ci: {driver: external}\n")
	for _, name := range []string{"ci", "absent"} {
		_, err := set.For(cfg, name)
		require.ErrorIs(t, err, drivers.ErrNoDriver)
	}
}

func TestCAFile_TrustsAPrivateAuthority(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t)
	server := httptest.NewUnstartedServer(hub)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	cfg := parseSources(t, hub.Source("untrusted", config.DriverHubSearch, "queries: [a]", "url: "+server.URL)+
		hub.Source("trusted", config.DriverHubSearch, "queries: [a]", "url: "+server.URL, "ca_file: "+caFile))
	set := drivers.New(pgtest.Pool(t), drivers.Options{})

	require.EqualError(t, fetchFirstPage(t, set, cfg, "untrusted"), "tls")
	_, err := set.For(cfg, "trusted")
	require.ErrorIs(t, err, os.ErrNotExist)
	require.Equal(t, provider.TLS, provider.AsFailure(err).Category)
	require.NoError(t, os.WriteFile(caFile, []byte("not a certificate"), 0o600))
	_, err = set.For(cfg, "trusted")
	require.ErrorContains(t, err, "holds no PEM certificate")

	require.NoError(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	require.NoError(t, fetchFirstPage(t, set, cfg, "trusted"))

	require.NoError(t, os.WriteFile(caFile, nil, 0o600))
	_, err = set.For(cfg, "trusted")
	require.ErrorContains(t, err, "holds no PEM certificate", "a changed file is read again")
}

func TestCheckCredentials_NamesTheUnsetVariables(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t)
	const unset = "{username_env: WEIR_TEST_UNSET_USER, token_env: WEIR_TEST_UNSET_TOKEN}"
	cfg := parseSources(t, hub.Source("bare", config.DriverHubSearch, "queries: [a]", "accounts: ["+unset+"]")+
		hub.Source("second", config.DriverHubSearch, "queries: [a]", fmt.Sprintf("accounts: [%s, {username: u, token_file: %q}]", unset, hub.TokenFile))+
		fmt.Sprintf("  open: {driver: registry, url: %q, queries: [team/app]}\n", hub.URL))

	require.EqualError(t, drivers.CheckCredentials(cfg.Sources["bare"]), "set WEIR_TEST_UNSET_USER and WEIR_TEST_UNSET_TOKEN")
	require.NoError(t, drivers.CheckCredentials(cfg.Sources["second"]))
	require.NoError(t, drivers.CheckCredentials(cfg.Sources["open"]))
	require.Empty(t, hub.Requests(fakehub.Match{}))
}
