package config_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
)

func TestAllowHTTP_PermitsAPlainURLWithAnExplicitDriver(t *testing.T) {
	t.Parallel()
	const url = "http://registry.kube-system.svc:5000"
	cfg, err := config.Parse([]byte("sources: {own: {driver: registry, url: '" + url + "', allow_http: true}}"))
	require.NoError(t, err)
	require.Equal(t, url, cfg.Sources["own"].URL)

	_, err = config.Parse([]byte("sources: {own: {driver: registry, url: '" + url + "'}}"))
	require.ErrorContains(t, err, "allow_http: true")
	_, err = config.Parse([]byte("sources: {own: {url: '" + url + "', allow_http: true}}"))
	require.ErrorContains(t, err, "no driver", "the default driver would send it the Docker Hub token")
}
