package dockerhub_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/providertest"
)

type fixture struct {
	*hubtest.Hub
	t    *testing.T
	pool *pgxpool.Pool
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	return fixture{hubtest.Start(t), t, pgtest.Pool(t)}
}

// newDriver returns a driver on a node of its own, which has not logged in.
func (f fixture) newDriver(kind string, settings ...string) provider.Driver {
	f.t.Helper()
	cfg, err := config.Parse([]byte("sources:\n" + f.Source("hub", kind, append(settings, "queries: [any]")...)))
	require.NoError(f.t, err)
	driver, err := drivers.New(f.pool, drivers.Options{}).For(cfg, "hub")
	require.NoError(f.t, err)
	return driver
}

func (f fixture) newSearchDriver(settings ...string) provider.Driver {
	f.t.Helper()
	return f.newDriver(config.DriverHubSearch, settings...)
}

func (f fixture) search(driver provider.Driver) error {
	_, err := driver.Repositories(f.t.Context(), "nginx", provider.Position{Number: 1})
	return err
}

func (f fixture) listTags(driver provider.Driver, repository, tag string) ([]provider.Tag, error) {
	return providertest.CollectTags(f.t.Context(), driver, providertest.TagRequest{Repository: repository, Tag: tag})
}

// createAccounts creates an account for each name and returns the setting that lists them.
func (f fixture) createAccounts(names ...string) string {
	var list []string
	for _, name := range names {
		f.SetAccount(name, hubtest.Secret)
		list = append(list, fmt.Sprintf("{username: %s, token_file: %q}", name, f.TokenFile))
	}
	return "accounts: [" + strings.Join(list, ", ") + "]"
}

// drainRequestLog summarizes the requests since the last call.
func (f fixture) drainRequestLog() []string {
	var lines []string
	for _, r := range f.Requests(fakehub.Match{}) {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(r.Endpoint, " ", r.Account, " ", r.Status)), " "))
	}
	f.ResetLog()
	return lines
}

func (f fixture) execSQL(sql string) {
	f.t.Helper()
	_, err := f.pool.Exec(f.t.Context(), sql)
	require.NoError(f.t, err)
}
