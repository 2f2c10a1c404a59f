package config_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEnabled_RequiresBothLayers(t *testing.T) {
	t.Parallel()
	cfg := parse(t, `
supervisor: {sources: {both: {enabled: true}, inner: {enabled: false}, outer: {enabled: true}}}
sources: {both: {}, inner: {}, outer: {enabled: false}, unlisted: {}}
`)
	for name, expected := range map[string]bool{"both": true, "unlisted": true, "inner": false, "outer": false, "absent": false} {
		require.Equal(t, expected, cfg.Enabled(name), name)
	}
}

func TestRegistryHost_IsCanonical(t *testing.T) {
	t.Parallel()
	for keys, expected := range map[string]string{
		"url: 'http://127.0.0.1:9'":                             "docker.io",
		"driver: dockerhub-namespace":                           "docker.io",
		"driver: registry, url: 'http://LocalHost:5000/'":       "localhost:5000",
		"driver: registry, url: 'http://[::1]:5000'":            "[::1]:5000",
		"driver: registry, url: 'https://registry-1.docker.io'": "docker.io",
		"driver: external":                                      "",
	} {
		require.Equal(t, expected, parseSource(t, keys).RegistryHost(), keys)
	}
}

func TestPolicyHash_CoversOnlyWhatChangesResults(t *testing.T) {
	t.Parallel()
	base := parseSource(t, "").PolicyHash("a")
	for _, keys := range []string{"page_size: 99", "max_pages: 29", "url: 'http://localhost:1'", "driver: dockerhub-namespace"} {
		require.NotEqual(t, base, parseSource(t, keys).PolicyHash("a"), keys)
	}
	require.Equal(t, base, parseSource(t, "queries: [b], pass_interval: 1s, accounts: [], resolver: {max_tags: 1}").PolicyHash("a"))
	require.Equal(t, parseSource(t, "driver: dockerhub-namespace").PolicyHash("a"), parseSource(t, "driver: dockerhub-namespace, max_pages: 1").PolicyHash("a"))
}

func TestQueryPolicyHash_CoversThePlatformAndTheSetOfQueries(t *testing.T) {
	t.Parallel()
	base := parseSource(t, "queries: [a, b]").QueryPolicyHash()
	for _, keys := range []string{"queries: [a]", "queries: [a, B]", "queries: [ab]", "queries: [a, b], platform: other"} {
		require.NotEqual(t, base, parseSource(t, keys).QueryPolicyHash(), keys)
	}
	require.Equal(t, base, parseSource(t, "queries: [b, a], enabled: false, page_size: 1").QueryPolicyHash())
}
