package provider_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
)

func TestSelection_ClassifiesTagsByName(t *testing.T) {
	t.Parallel()
	attached := "sha256-" + strings.Repeat("ab", 32)
	selection := provider.NewSelection(config.Resolver{IncludeTags: []string{"v*", "sha*"}, ExcludeTags: []string{"*-rc?"}})
	for tag, expected := range map[string]provider.Skip{
		"v1.2":             "",
		"v1.sig":           "",
		"sha256-abc123":    "",
		"v1.2-rc1":         provider.SkipTagFilter,
		"latest":           provider.SkipTagFilter,
		attached:           "",
		attached + ".att":  provider.SkipAttestation,
		attached + ".sbom": provider.SkipAttestation,
		attached + ".sig":  provider.SkipSignature,
	} {
		require.Equal(t, expected, selection.ClassifyTag(tag).Skip, tag)
	}
	require.Empty(t, provider.NewSelection(config.Resolver{}).ClassifyTag("latest").Skip)
	require.Equal(t, provider.SkipAttestation, provider.NewSelection(config.Resolver{IncludeTags: []string{"v*"}}).ClassifyTag(attached).Skip)
}

func TestSelection_MatchesPlatformVariants(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		configured, image string
		expected          provider.Skip
	}{
		{"linux/arm64", "linux/arm64/v8", ""},
		{"linux/arm64/v8", "linux/arm64", ""},
		{"linux/arm", "linux/arm/v6", ""},
		{"linux/arm", "linux/arm64", provider.SkipPlatformFilter},
		{"linux/arm/v7", "linux/arm/v6", provider.SkipPlatformFilter},
		{"linux/amd64/v3", "linux/amd64", provider.SkipPlatformFilter},
		{"linux/amd64", "windows/amd64", provider.SkipPlatformFilter},
		{"linux/amd64", "unknown/unknown", provider.SkipAttestation},
	} {
		selection := provider.NewSelection(config.Resolver{ImagePlatforms: []string{c.configured}})
		require.Equal(t, c.expected, selection.ClassifyPlatform(c.image), "%+v", c)
	}
}

func TestSelection_ReappliesOnlyThePlatformFilter(t *testing.T) {
	t.Parallel()
	known := []provider.Image{
		{Platform: "linux/s390x", Skip: provider.SkipPlatformFilter},
		{Platform: "linux/amd64", Skip: provider.SkipNotImage},
	}
	selected := provider.NewSelection(config.Resolver{}).FilterImages(known)
	require.Empty(t, selected[0].Skip)
	require.Equal(t, provider.SkipNotImage, selected[1].Skip)
	require.Equal(t, provider.SkipPlatformFilter, known[0].Skip)
}
