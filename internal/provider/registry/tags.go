package registry

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/provider"
)

// tagPageSize is the maximum that ECR accepts.
const tagPageSize = 1000

// tagCursor is the state between two pages.
type tagCursor struct {
	URI string `json:"uri"`
	// Newest are the max_tags newest names so far. They are read after the last page.
	Newest []string `json:"newest,omitempty"`
}

// ListTags pages to the end even under a numeric max_tags, because a registry sorts by
// name. Tags beyond the limit are returned as [provider.SkipMaxTags].
func (d *Driver) ListTags(ctx context.Context, req provider.TagPageRequest) (provider.TagPage, error) {
	var page provider.TagPage
	if !d.isValid(req.Repository, "") {
		return page, &provider.Failure{Category: provider.InvalidName}
	}
	cursor := tagCursor{URI: fmt.Sprintf("/v2/%s/tags/list?n=%d", req.Repository, tagPageSize)}
	if req.Cursor != nil && json.Unmarshal(req.Cursor, &cursor) != nil {
		return page, newBadReplyFailure()
	}
	names, next, err := d.client.list(ctx, cursor.URI, newRepository(d.client, req.Repository, nil).getScope(), "tags")
	if req.Cursor != nil && hasStatus(err, http.StatusNotFound) {
		// The link is stale; the repository is not missing.
		return page, newUnexpectedStatusFailure(http.StatusNotFound)
	} else if err != nil {
		return page, err
	}

	selected := cursor.Newest
	for _, name := range names {
		if tag := d.selection.ClassifyTag(name); tag.Skip != "" {
			page.Tags = append(page.Tags, tag)
		} else {
			selected = append(selected, name)
		}
	}
	slices.Sort(selected)
	selected = slices.Compact(selected)

	maxTags := d.source.Resolver.MaxTags
	if maxTags > 0 && len(selected) > maxTags {
		sortNewestFirst(selected)
		for _, name := range selected[maxTags:] {
			page.Tags = append(page.Tags, provider.Tag{Name: name, Skip: provider.SkipMaxTags})
		}
		selected = selected[:maxTags]
	}
	if maxTags == 0 || next == "" {
		page.Unread, selected = selected, nil
	}
	if next != "" {
		page.Next, err = json.Marshal(tagCursor{URI: next, Newest: selected})
	}
	return page, err
}

// NewTagReader returns a reader that fetches each manifest at most once.
func (d *Driver) NewTagReader(path string, known map[string][]provider.Image) provider.TagReader {
	repo := newRepository(d.client, path, known)
	return func(ctx context.Context, reference string) (provider.Tag, error) {
		if reference == "" || !d.isValid(path, reference) {
			return provider.Tag{}, &provider.Failure{Category: provider.InvalidName}
		}
		digest, images, err := repo.resolve(ctx, reference)
		if err == nil {
			return provider.Tag{Name: reference, Digest: digest, Images: d.selection.FilterImages(images)}, nil
		}
		failure := provider.AsFailure(err)
		affectsOtherTags := failure.Exhausted() || failure.Login || failure.RetryAfter > 0
		affectsOnlyThisTag := failure.Status == http.StatusNotFound || failure.Category == provider.PolicyDenied
		if ctx.Err() != nil || affectsOtherTags || !affectsOnlyThisTag && !d.client.isReachable(ctx) {
			return provider.Tag{}, err
		}
		return provider.Tag{Name: reference, Digest: digest, Skip: provider.SkipUnreadable}, err
	}
}

// isValid reports whether both names are safe in a URL. reference is a tag, a digest or empty.
func (d *Driver) isValid(repository, reference string) bool {
	text := d.source.RegistryHost() + "/" + repository
	if strings.Contains(reference, ":") {
		text += "@" + reference
	} else if reference != "" {
		text += ":" + reference
	}
	parsed, err := ref.Parse(text)
	return err == nil && parsed.Repository() == repository && parsed.Tag()+parsed.Digest() == reference
}
