package dockerhub

import (
	"slices"
	"strings"

	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/provider"
)

// tagRow is a tag as the Hub sends it, which differs from its published schema.
// Any field but the name can be absent or null.
type tagRow struct {
	Name        string     `json:"name"`
	Digest      string     `json:"digest"`
	ContentType string     `json:"content_type"`
	MediaType   string     `json:"media_type"`
	Images      []imageRow `json:"images"`
}

type imageRow struct {
	Digest       string `json:"digest"`
	OS           string `json:"os"`
	Architecture string `json:"architecture"`
	Variant      string `json:"variant"`
}

func (row tagRow) toTag(selection provider.Selection) provider.Tag {
	tag := provider.Tag{Name: row.Name, Digest: normalizeDigest(row.Digest)}
	hasPlatform := slices.ContainsFunc(row.Images, func(image imageRow) bool {
		return image.Architecture != "" && image.Architecture != "unknown"
	})
	switch {
	case strings.HasPrefix(row.MediaType, "application/vnd.docker.distribution.manifest.v1+"):
		tag.Skip = provider.SkipSchema1
	case provider.IsAttachmentTag(row.Name) && !hasPlatform:
		tag.Skip = provider.SkipAttestation
	case row.ContentType != "" && row.ContentType != "image" && (row.ContentType != "unrecognized" || !hasPlatform):
		tag.Skip = provider.SkipNotImage
	default:
		for _, image := range row.Images {
			tag.Images = append(tag.Images, image.toImage(selection))
		}
		if !slices.ContainsFunc(tag.Images, func(image provider.Image) bool { return image.Digest != "" }) {
			tag.Images, tag.Skip = nil, provider.SkipNoDigest
		}
	}
	return tag
}

func (row imageRow) toImage(selection provider.Selection) provider.Image {
	platform := provider.PlatformName(row.OS, row.Architecture, row.Variant)
	image := provider.Image{Digest: normalizeDigest(row.Digest), Platform: platform, Skip: selection.ClassifyPlatform(platform)}
	if image.Digest == "" {
		image.Skip = provider.SkipNoDigest
	}
	return image
}

// normalizeDigest returns "" if text is not a digest.
func normalizeDigest(text string) string {
	r, err := ref.Parse("docker.io/library/any@" + text)
	if err != nil {
		return ""
	}
	return r.Digest()
}
