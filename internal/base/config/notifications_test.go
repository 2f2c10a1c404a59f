package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
)

func parseDestination(settings string) (*config.Config, error) {
	return config.Parse([]byte("sources: {ci: {driver: external}}\nnotifications: {team: {" + settings + "}}"))
}

func TestNotifications_KeepSecretsFromScannersAndDisplay(t *testing.T) {
	t.Parallel()
	cfg, err := parseDestination("url: 'https://example.com/hunter2', secret_env: SIGNING_SECRET, min_severity: High")
	require.NoError(t, err)
	require.Equal(t, []string{config.DefaultTokenEnv, "SIGNING_SECRET"}, cfg.SecretEnv())

	var redacted, whole strings.Builder
	require.NoError(t, cfg.RedactSecrets().WriteYAML(&redacted))
	require.NotContains(t, redacted.String(), "hunter2")
	_, err = config.Parse([]byte(redacted.String()))
	require.ErrorContains(t, err, "hides this URL")

	require.NoError(t, cfg.WriteYAML(&whole))
	reparsed, err := config.Parse([]byte(whole.String()))
	require.NoError(t, err)
	require.Equal(t, cfg, reparsed)
}

func TestNotifications_RejectInvalidSettings(t *testing.T) {
	t.Parallel()
	for settings, expected := range map[string]string{
		"format: slack":                                  "line 2: notifications.team: needs either url_env or url",
		"url_env: A":                                     "needs secret_env",
		"url: hunter2, format: slack":                    "expected a URL",
		"url_env: 'https://hunter2'":                     "name of an environment variable",
		"url_env: A, format: slack, events: [scan.fail]": "scan.failed",
	} {
		_, err := parseDestination(settings)
		require.ErrorContains(t, err, expected)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
