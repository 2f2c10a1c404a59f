package config_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
)

func TestExcludePattern_AgreesWithQueryPatterns(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"team/app", "team/*", "team/**", "team**", "*/a.p", "team/*x", "team/a?p", "team/[a-c]pp", "team/app[^a-z]v1", "**"} {
		cfg, err := config.Parse([]byte("sources: {s: {driver: registry, url: 'https://r.example:5000', exclude_repositories: ['" + pattern + "']}}"))
		require.NoError(t, err, pattern)
		exclusion := regexp.MustCompile(cfg.Sources["s"].ExcludePattern)
		for _, name := range []string{"team", "team/app", "team/a.p", "team/app/x", "team/app-v1", "team2/app", "a/team/app"} {
			for _, suffix := range []string{"", ":v1", ":linux", "@sha256:ab"} {
				require.Equal(t, config.MatchRepository(pattern, name), exclusion.MatchString("r.example:5000/"+name+suffix), "%s on %s", pattern, name+suffix)
			}
		}
	}
}

func TestParse_RejectsInvalidExclusionsAndRenames(t *testing.T) {
	t.Parallel()
	const registry = "driver: registry, url: 'https://r.example'"
	for sources, expected := range map[string]string{
		"a: {" + registry + ", exclude_repositories: [r.example/old]}": "repeats the registry's host",
		"a: {" + registry + ", exclude_repositories: ['old[z-a]']}":    "invalid range",
		"a: {" + registry + ", exclude_repositories: ['old:v1']}":      "is not a repository",
		"a: {exclude_repositories: [nginx]}":                           `write "library/nginx"`,
		"a: {driver: external, exclude_repositories: [old]}":           "does not apply",
		"a: {renamed_from: a}":                                         "still has a source",
		"a: {renamed_from: c}, b: {renamed_from: c}":                   "already renamed from",
	} {
		_, err := config.Parse([]byte("sources: {" + sources + "}"))
		require.ErrorContains(t, err, expected, sources)
	}
}
