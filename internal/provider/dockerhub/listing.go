package dockerhub

import (
	"context"
	"net/url"
	"strconv"

	"github.com/weirq/weir/internal/provider"
)

// listing is the envelope of every paged reply.
type listing[Row any] struct {
	Count *int64 `json:"count"`
	// Next is only ever tested for being empty.
	Next    string `json:"next"`
	Results []Row  `json:"results"`
}

// list fetches one page. A reply without a count and a list is a failure, not an empty page.
func list[Row any](ctx context.Context, c *client, path string, params url.Values, page, size int) (listing[Row], error) {
	params.Set("page", strconv.Itoa(page))
	params.Set("page_size", strconv.Itoa(size))
	var l listing[Row]
	if err := c.get(ctx, path, params, &l); err != nil {
		return l, err
	}
	if l.Count == nil || *l.Count < 0 || l.Results == nil {
		return l, newBadReplyFailure()
	}
	return l, nil
}

// isUnbounded reports whether the page has a next link although its number exceeds the row
// count. This prevents an infinite pagination loop.
func (l listing[Row]) isUnbounded(page int) bool { return l.Next != "" && int64(page) > *l.Count }

// convertRepositoryPage converts a page of rows, each of which must have a name.
func convertRepositoryPage[Row any](l listing[Row], number int, prefix string, name func(Row) *string) (provider.Page, error) {
	page := provider.Page{Total: *l.Count, Names: make([]string, len(l.Results))}
	for i, row := range l.Results {
		if name(row) == nil {
			return provider.Page{}, newBadReplyFailure()
		}
		page.Names[i] = prefix + *name(row)
	}
	if l.Next != "" {
		page.Next = &provider.Position{Number: number + 1}
	}
	return page, nil
}
