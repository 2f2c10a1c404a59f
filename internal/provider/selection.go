package provider

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/ref"
)

// attachmentTag matches the tags that cosign uses (with a suffix), and the referrers
// tag schema of the OCI distribution specification (without one).
var attachmentTag = regexp.MustCompile(`^sha(?:256|512)-[0-9a-f]{64,}(?:\.(sig|att|sbom))?$`)

// IsAttachmentTag reports whether name has the form of a signature's or attestation's tag.
func IsAttachmentTag(name string) bool { return attachmentTag.MatchString(name) }

// Selection applies a source's tag patterns and platform filter.
type Selection struct {
	settings config.Resolver
}

// NewSelection returns the Selection that a source's resolver settings describe.
func NewSelection(settings config.Resolver) Selection {
	return Selection{settings: settings}
}

// ClassifyTag returns the Tag for a listed name. Its Skip is empty if the manifest must
// be read. A tag skipped here does not count towards max_tags.
func (s Selection) ClassifyTag(name string) Tag {
	tag := Tag{Name: name, Skip: s.getTagSkip(name)}
	if !ref.IsTag(name) {
		tag.Name, tag.Skip = escapeTagName(name), cmp.Or(tag.Skip, SkipInvalidTag)
	}
	return tag
}

func (s Selection) getTagSkip(name string) Skip {
	included := len(s.settings.IncludeTags) == 0 || matchesAny(s.settings.IncludeTags, name)
	selected := included && !matchesAny(s.settings.ExcludeTags, name)
	switch match := attachmentTag.FindStringSubmatch(name); {
	case match != nil && match[1] == "sig":
		return SkipSignature
	// Without a suffix the manifest decides: a mirror may tag an image with its digest.
	case match != nil && (match[1] != "" || !selected):
		return SkipAttestation
	case !selected:
		return SkipTagFilter
	}
	return ""
}

// escapeTagName returns printable ASCII of bounded length that is not a valid tag either.
func escapeTagName(name string) string {
	const maxBytes = 128
	if len(name) > maxBytes {
		name = name[:maxBytes] + " [truncated]"
	}
	quoted := strconv.QuoteToASCII(name)
	return cmp.Or(quoted[1:len(quoted)-1], quoted)
}

// ClassifyPlatform returns why an image of the platform is skipped, or "" if it is
// selected. A configured platform without a variant matches every variant. An image
// without a variant has its architecture's default one.
func (s Selection) ClassifyPlatform(platform string) Skip {
	if platform == "unknown/unknown" {
		return SkipAttestation
	}
	if len(s.settings.ImagePlatforms) == 0 {
		return ""
	}
	full := addDefaultVariant(platform)
	for _, configured := range s.settings.ImagePlatforms {
		if strings.HasPrefix(full+"/", configured+"/") {
			return ""
		}
	}
	return SkipPlatformFilter
}

// FilterImages returns a copy of images with the current platform filter applied.
// Skip reasons that describe the content are kept.
func (s Selection) FilterImages(images []Image) []Image {
	selected := slices.Clone(images)
	for i, image := range selected {
		if image.Skip == "" || image.Skip == SkipPlatformFilter {
			selected[i].Skip = s.ClassifyPlatform(image.Platform)
		}
	}
	return selected
}

func addDefaultVariant(platform string) string {
	switch _, architecture, _ := strings.Cut(platform, "/"); architecture {
	case "amd64":
		return platform + "/v1"
	case "arm":
		return platform + "/v7"
	case "arm64":
		return platform + "/v8"
	default:
		return platform
	}
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // The configuration holds only valid patterns.
		return matched
	})
}
