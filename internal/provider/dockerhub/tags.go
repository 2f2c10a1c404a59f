package dockerhub

import (
	"context"
	"encoding/json/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/provider"
)

// tagPageSize is the Hub's maximum. It is requested whatever max_tags is, because the
// newest tags may all be signatures.
const tagPageSize = 100

// tagCursor is the state between two pages. The Hub pages by offset, newest first, so a
// deletion moves unlisted tags onto earlier pages and a push moves a tag to page one.
type tagCursor struct {
	PageNumber int `json:"page_number"`
	// TotalCount is the number of tags that the previous page reported.
	TotalCount int64 `json:"total_count"`
	// FirstName began the listing, and LastName ended the previous page. Both are escaped.
	FirstName string `json:"first_name"`
	LastName  string `json:"last_name"`
	// SelectedCount counts the tags selected by name, and ImageCount the images among them.
	SelectedCount int `json:"selected_count"`
	ImageCount    int `json:"image_count"`
	// Shifted is set when a push may have occurred. The listing then ends by rereading
	// the pages from one to that of FirstName, during which Rereading is set.
	Shifted   bool `json:"shifted"`
	Rereading bool `json:"rereading"`
}

// ListTags returns resolved tags: the Hub's listing includes their images.
func (c *client) ListTags(ctx context.Context, req provider.TagPageRequest) (provider.TagPage, error) {
	if !isRepository(req.Repository) {
		return provider.TagPage{}, &provider.Failure{Category: provider.InvalidName}
	}
	cursor := tagCursor{PageNumber: 1}
	if req.Cursor != nil && json.Unmarshal(req.Cursor, &cursor) != nil {
		return provider.TagPage{}, newBadReplyFailure()
	}
	cursor.Shifted = cursor.Shifted || req.Resumed

	// This orders newest first, although Docker documents the reverse.
	reply, err := list[tagRow](ctx, c, formatTagsPath(req.Repository), url.Values{"ordering": {"last_updated"}}, cursor.PageNumber, tagPageSize)
	switch {
	case err != nil && cursor.PageNumber > 1 && provider.AsFailure(err).Category == provider.NotFound:
		// The page is missing, not the repository.
		return provider.TagPage{}, &provider.Failure{Category: provider.BadReply, Status: http.StatusNotFound}
	case err != nil:
		return provider.TagPage{}, err
	case reply.isUnbounded(cursor.PageNumber), slices.ContainsFunc(reply.Results, func(row tagRow) bool { return row.Name == "" }):
		return provider.TagPage{}, newBadReplyFailure()
	}

	page, hasNext := c.advanceCursor(&cursor, reply)
	if hasNext {
		page.Next, err = json.Marshal(cursor)
	}
	return page, err
}

// advanceCursor converts a reply, and moves cursor to the next page if there is one.
func (c *client) advanceCursor(cursor *tagCursor, reply listing[tagRow]) (page provider.TagPage, hasNext bool) {
	maxTags := c.source.Resolver.MaxTags
	deletedCount := int(cursor.TotalCount - *reply.Count)
	cursor.TotalCount = *reply.Count
	if deletedCount > 0 && cursor.PageNumber > 1 {
		cursor.PageNumber, cursor.LastName = max(1, cursor.PageNumber-1-(deletedCount-1)/tagPageSize), ""
		if maxTags > 0 {
			*cursor = tagCursor{PageNumber: 1} // Repeated tags would count twice.
		}
		return page, true
	}

	rows := reply.Results
	findRow := func(name string) int {
		return slices.IndexFunc(rows, func(row tagRow) bool { return c.selection.ClassifyTag(row.Name).Name == name })
	}
	hasNext = reply.Next != ""
	if cursor.Rereading {
		maxTags, hasNext = 0, hasNext && findRow(cursor.FirstName) < 0
	} else if cursor.PageNumber > 1 {
		repeatedCount := findRow(cursor.LastName) + 1
		rows, cursor.Shifted = rows[repeatedCount:], cursor.Shifted || repeatedCount > 0 || deletedCount < 0
	}

	page.Tags = c.convertRows(cursor, rows, maxTags)
	// The limit counts selected names, or a repository of charts would be read to its end.
	if maxTags > 0 && cursor.SelectedCount >= maxTags && (hasNext || len(page.Tags) < len(rows)) {
		page.Truncated = true
		return page, false
	}
	cursor.PageNumber++
	if !hasNext && cursor.Shifted && !cursor.Rereading {
		cursor.PageNumber, cursor.Rereading, hasNext = 1, true, true
	}
	return page, hasNext
}

// convertRows converts rows until cursor has counted maxTags images. Zero is no limit.
func (c *client) convertRows(cursor *tagCursor, rows []tagRow, maxTags int) []provider.Tag {
	var tags []provider.Tag
	for _, row := range rows {
		if maxTags > 0 && cursor.ImageCount == maxTags {
			break
		}
		tag := c.selection.ClassifyTag(row.Name)
		if tag.Skip == "" {
			if tag = row.toTag(c.selection); tag.Skip != provider.SkipAttestation {
				cursor.SelectedCount++
			}
		}
		if tag.Skip == "" {
			cursor.ImageCount++
		}
		if cursor.LastName = tag.Name; cursor.FirstName == "" {
			cursor.FirstName = tag.Name
		}
		tags = append(tags, tag)
	}
	return tags
}

// NewTagReader returns a reader of tags. The Hub's API has no lookup by digest, so a
// digest is returned as [provider.SkipNoDigest] without a request.
func (c *client) NewTagReader(repository string, _ map[string][]provider.Image) provider.TagReader {
	return func(ctx context.Context, reference string) (provider.Tag, error) {
		switch {
		case normalizeDigest(reference) != "":
			return provider.Tag{Name: reference, Skip: provider.SkipNoDigest}, nil
		case !isRepository(repository) || !ref.IsTag(reference):
			return provider.Tag{}, &provider.Failure{Category: provider.InvalidName}
		}
		var row tagRow
		if err := c.get(ctx, formatTagsPath(repository)+"/"+reference, nil, &row); err != nil {
			return provider.Tag{}, err
		}
		if row.Name != reference {
			return provider.Tag{}, newBadReplyFailure()
		}
		return row.toTag(c.selection), nil
	}
}

func formatTagsPath(repository string) string {
	namespace, name, _ := strings.Cut(repository, "/")
	return formatRepositoriesPath(namespace) + "/" + name + "/tags"
}
