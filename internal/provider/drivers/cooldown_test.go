package drivers_test

import (
	"net/http"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider/budget"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/registrytest"
)

func TestRegistryCredential_CooldownIsSharedUntilTheSecretChanges(t *testing.T) {
	t.Parallel()
	pool, r := pgtest.Pool(t), registrytest.Start(t)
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
	cfg := parseSources(t, r.Source("own", "queries: ['team/*']"))
	tokenFile := cfg.Sources["own"].Accounts[0].TokenFile
	require.NoError(t, os.WriteFile(tokenFile, []byte("wrong"), 0o600))
	fingerprint := drivers.FingerprintAccounts(cfg.Sources["own"])

	first, second := drivers.New(pool, drivers.Options{}), drivers.New(pool, drivers.Options{})
	for _, node := range []*drivers.Set{first, second, first} {
		require.EqualError(t, fetchFirstPage(t, node, cfg, "own"), "credential_refused (HTTP 401)")
	}
	require.EqualValues(t, 1, failedLoginCount.Load())
	statuses, err := budget.Read(t.Context(), pool)
	require.NoError(t, err)
	require.Equal(t, 1, statuses[0].RestingCredentials)

	require.NoError(t, os.WriteFile(tokenFile, []byte(registrytest.Secret), 0o600))
	require.NotEqual(t, fingerprint, drivers.FingerprintAccounts(cfg.Sources["own"]))
	require.NoError(t, fetchFirstPage(t, second, cfg, "own"))
}
