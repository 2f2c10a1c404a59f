package config_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
)

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(text))
	require.NoError(t, err)
	return cfg
}

func TestShipped_QueriesEndWithTheProductTerms(t *testing.T) {
	t.Parallel()
	hub := parse(t, string(config.Shipped())).Sources["dockerhub"]

	require.Len(t, hub.Queries, 24)
	require.Equal(t, []string{
		"open-webui", "ragflow", "dify", "flowise", "crewai", "n8n",
		"langflow", "autogen", "browser-use", "openhands", "anythingllm", "agent-zero",
	}, hub.Queries[12:])
	require.Equal(t, 30, hub.MaxPages)
	require.Equal(t, 100, hub.PageSize)
	require.Zero(t, hub.Resolver.RefreshInterval)
}

func TestShipped_DisablesGitHubActionsAtBothLayersAndKeepsItsQuery(t *testing.T) {
	t.Parallel()
	cfg := parse(t, string(config.Shipped()))

	require.Equal(t, map[string]config.Switch{"github_actions": {Enabled: false}}, cfg.Supervisor.Sources)
	require.False(t, cfg.Sources["github_actions"].Enabled)
	require.NotEmpty(t, cfg.Sources["github_actions"].Queries)
	require.True(t, cfg.Enabled("dockerhub"))
}

func TestShipped_SpellsOutTheDefaults(t *testing.T) {
	t.Parallel()
	hub := parse(t, string(config.Shipped())).Sources["dockerhub"]
	hub.Queries = nil

	require.Equal(t, parse(t, "sources: {dockerhub: {}}").Sources["dockerhub"], hub)
}

func TestShipped_ExamplesWorkOnceUncommented(t *testing.T) {
	t.Parallel()
	example := regexp.MustCompile(`(?m)^  # (my_\w+:|  .*)$`)
	cfg := parse(t, example.ReplaceAllString(string(config.Shipped()), "  $1"))

	require.Equal(t, config.DriverHubNamespace, cfg.Sources["my_hub"].Driver)
	require.Equal(t, "registry.example.com", cfg.Sources["my_registry"].RegistryHost())
}

func TestShipped_NotificationExamplesAreValid(t *testing.T) {
	t.Parallel()
	example := regexp.MustCompile(`(?m)^# (notifications:|  \w+: .*)$`)
	require.Len(t, parse(t, example.ReplaceAllString(string(config.Shipped()), "$1")).Notifications, 2)
}
