package registry_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/login"
	"github.com/weirq/weir/internal/provider/registry"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/providertest"
	"github.com/weirq/weir/internal/testutil/registrytest"
)

const (
	app   = "team/app"
	amd64 = "linux/amd64"
	arm64 = "linux/arm64/v8"
	// pull matches the requests that fetch a manifest.
	pull = "GET /v2/team/app/manifests/"
)

func newSource(t *testing.T, r *registrytest.Registry, settings ...string) config.Source {
	t.Helper()
	cfg, err := config.Parse([]byte("sources:\n" + r.Source("own", settings...)))
	require.NoError(t, err)
	return cfg.Sources["own"]
}

func newDriverForSource(t *testing.T, r *registrytest.Registry, source config.Source) provider.Driver {
	t.Helper()
	driver, err := registry.New(source, r.Client().Transport, login.NewLimiter(pgtest.Pool(t)))
	require.NoError(t, err)
	return driver
}

func newDriver(t *testing.T, r *registrytest.Registry, settings ...string) provider.Driver {
	t.Helper()
	return newDriverForSource(t, r, newSource(t, r, settings...))
}

func collectTags(t *testing.T, driver provider.Driver, req providertest.TagRequest) (map[string]provider.Tag, error) {
	t.Helper()
	tags := map[string]provider.Tag{}
	listed, err := providertest.CollectTags(t.Context(), driver, req)
	for _, tag := range listed {
		require.NotContains(t, tags, tag.Name)
		tags[tag.Name] = tag
	}
	return tags, err
}

func requireTags(t *testing.T, driver provider.Driver) map[string]provider.Tag {
	t.Helper()
	tags, err := collectTags(t, driver, providertest.TagRequest{Repository: app})
	require.NoError(t, err)
	return tags
}

func requireFailureCategory(t *testing.T, driver provider.Driver, repository string) provider.Category {
	t.Helper()
	_, err := collectTags(t, driver, providertest.TagRequest{Repository: repository})
	require.IsType(t, &provider.Failure{}, err)
	return provider.AsFailure(err).Category
}
