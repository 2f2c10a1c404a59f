package resolver

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// writeBuffer holds what an attempt has fetched since its last write.
type writeBuffer struct {
	tags map[string]provider.Tag
	// chunks are the last rows of weir.listed_tags that the checkpoint counts.
	chunks [][]string
}

func (b *writeBuffer) addTag(tag provider.Tag) {
	if b.tags == nil {
		b.tags = map[string]provider.Tag{}
	}
	b.tags[tag.Name] = tag
}

func (b *writeBuffer) isEmpty() bool { return len(b.tags) == 0 && len(b.chunks) == 0 }

// toRows returns the tags as rows of weir.tags, and the sorted targets of their images with their platforms.
func (b *writeBuffer) toRows(repository string) (rows queries.RecordTagsParams, images queries.AdmitAnchorDigestsParams) {
	rows.Repository = repository
	platforms := map[string]string{}
	for _, tag := range b.tags {
		for _, image := range listImageRows(tag) {
			rows.Tags, rows.Digests = append(rows.Tags, tag.Name), append(rows.Digests, tag.Digest)
			rows.ImageDigests, rows.ImagePlatforms = append(rows.ImageDigests, image.Digest), append(rows.ImagePlatforms, image.Platform)
			rows.Skips = append(rows.Skips, string(image.Skip))
			if image.Skip == "" {
				platforms[repository+"@"+image.Digest] = image.Platform
			}
		}
	}
	images.Targets = slices.Sorted(maps.Keys(platforms))
	for _, target := range images.Targets {
		images.ImagePlatforms = append(images.ImagePlatforms, platforms[target])
	}
	return rows, images
}

// listImageRows returns at least one entry, and one per platform and digest.
func listImageRows(tag provider.Tag) []provider.Image {
	if tag.Skip != "" || len(tag.Images) == 0 {
		return []provider.Image{{Skip: cmp.Or(tag.Skip, provider.SkipNoDigest)}}
	}
	// Among duplicates, one that is not skipped sorts first and is kept.
	images := slices.SortedFunc(slices.Values(tag.Images), func(a, b provider.Image) int {
		return cmp.Or(strings.Compare(a.Platform, b.Platform), strings.Compare(a.Digest, b.Digest), cmp.Compare(a.Skip, b.Skip))
	})
	return slices.CompactFunc(images, func(a, b provider.Image) bool { return a.Platform == b.Platform && a.Digest == b.Digest })
}
