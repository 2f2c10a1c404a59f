package dockerhub

import (
	"context"
	"net/url"

	"github.com/weirq/weir/internal/provider"
)

// searchDriver finds repositories by keyword.
type searchDriver struct{ *client }

type searchRow struct {
	RepoName *string `json:"repo_name"`
}

// Repositories returns a page of hits, in the Hub's order of relevance.
func (d searchDriver) Repositories(ctx context.Context, query string, at provider.Position) (provider.Page, error) {
	l, err := list[searchRow](ctx, d.client, "/v2/search/repositories/", url.Values{"query": {query}}, at.Number, d.source.PageSize)
	if err != nil {
		return provider.Page{}, err
	}
	return convertRepositoryPage(l, at.Number, "", func(row searchRow) *string { return row.RepoName })
}
