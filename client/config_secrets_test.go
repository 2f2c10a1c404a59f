package client_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/testutil/configtest"
)

// No node runs, so no URL in these configs is contacted.
const configWithSecrets = `
sources:
  internal:
    driver: registry
    url: https://registry.test
    ca_file: /etc/weir/ca.pem
    accounts: [{username_env: REGISTRY_USER, token_file: /etc/weir/token}, {username: me, token_env: REGISTRY_TOKEN}]
`

func TestPublishConfig_RejectsNewSecretUsesOverHTTP(t *testing.T) {
	replace := func(old, replacement string) string { return strings.Replace(configWithSecrets, old, replacement, 1) }
	expectedErrors := map[string]string{
		replace("registry.test", "other.test"):                                                       `sources.internal: the published config does not send token_file "/etc/weir/token" to https://other.test`,
		replace("url: https", "allow_http: true\n    url: http"):                                     "to http://registry.test",
		replace("/etc/weir/token", "/etc/shadow"):                                                    `token_file "/etc/shadow"`,
		replace("REGISTRY_TOKEN", "GITHUB_TOKEN"):                                                    `token_env "GITHUB_TOKEN"`,
		replace("REGISTRY_USER", "WEIR_DATABASE_URL"):                                                `username_env "WEIR_DATABASE_URL"`,
		replace("/etc/weir/ca.pem", "/dev/zero"):                                                     `does not read ca_file "/dev/zero"`,
		configWithSecrets + "  hub: {driver: dockerhub-search, url: 'https://other.test'}":           `token_env "DOCKERHUB_TOKEN" to https://other.test`,
		configWithSecrets + "notifications: {chat: {format: slack, url_env: OTEL_ENDPOINT}}":         `url_env "OTEL_ENDPOINT"`,
		configWithSecrets + "notifications: {hook: {url: 'https://a.test', secret_env: PGPASSWORD}}": `secret_env "PGPASSWORD"`,
		configWithSecrets + "reports: {store: 's3://reports', endpoint: 'https://other.test'}":       `"AWS" to https://other.test`,
	}
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		configtest.Publish(t, in.pool, configWithSecrets)
		for text, expectedError := range expectedErrors {
			if !strings.HasSuffix(t.Name(), "HTTP") {
				_, err := in.PublishConfig(t.Context(), client.ConfigRequest{YAML: text, DryRun: true})
				require.NoError(t, err)
				continue
			}
			for _, isDryRun := range []bool{true, false} {
				_, err := in.PublishConfig(t.Context(), client.ConfigRequest{YAML: text, DryRun: isDryRun})
				requireInvalid(t, err, expectedError)
				require.ErrorContains(t, err, "apply it on the database")
			}
		}
	})
}

func TestPublishConfig_AcceptsPublishedSecretUses(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		configtest.Publish(t, in.pool, configWithSecrets)
		change, err := in.PublishConfig(t.Context(), client.ConfigRequest{YAML: configWithSecrets + `    queries: [payments/api]
  second: {driver: registry, url: "https://registry.test", accounts: [{username: other, token_env: REGISTRY_TOKEN}]}
  public: {driver: registry, url: "https://public.test", ca_file: /etc/weir/ca.pem}
  hub: {queries: [nginx]}
notifications: {hook: {url_env: HOOK_URL, secret_env: HOOK_SECRET}}
`})
		require.NoError(t, err)
		require.True(t, change.Changed)
	})
}
