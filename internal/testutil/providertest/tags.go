// Package providertest calls a driver the way the resolver does, without a database.
package providertest

import (
	"context"

	"github.com/weirq/weir/internal/provider"
)

// TagRequest selects every tag of Repository, or only Tag if that is set.
type TagRequest struct {
	Repository, Tag string
	Known           map[string][]provider.Image
}

// CollectTags lists and reads tags sequentially. With an error it returns those before it.
func CollectTags(ctx context.Context, driver provider.Driver, req TagRequest) ([]provider.Tag, error) {
	readTag := driver.NewTagReader(req.Repository, req.Known)
	if req.Tag != "" {
		tag, err := readTag(ctx, req.Tag)
		if err != nil {
			return nil, err
		}
		return []provider.Tag{tag}, nil
	}

	var tags []provider.Tag
	for pageRequest := (provider.TagPageRequest{Repository: req.Repository}); ; {
		page, err := driver.ListTags(ctx, pageRequest)
		if err != nil {
			return tags, err
		}
		tags = append(tags, page.Tags...)
		for _, name := range page.Unread {
			tag, err := readTag(ctx, name)
			if err != nil && tag.Skip != provider.SkipUnreadable {
				return tags, err
			}
			tags = append(tags, tag)
		}
		if pageRequest.Cursor = page.Next; page.Next == nil {
			return tags, nil
		}
	}
}
