package dockerhub

import (
	"context"
	"net/url"
	"strings"

	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/provider"
)

// namespaceDriver lists the repositories of a user or an organisation.
type namespaceDriver struct{ *client }

type namespaceRow struct {
	Name *string `json:"name"`
}

// Repositories returns a page of a namespace. An unknown namespace is empty.
func (d namespaceDriver) Repositories(ctx context.Context, namespace string, at provider.Position) (provider.Page, error) {
	if !isRepository(namespace + "/any") {
		return provider.Page{}, &provider.Failure{Category: provider.InvalidName}
	}
	l, err := list[namespaceRow](ctx, d.client, formatRepositoriesPath(namespace), url.Values{}, at.Number, d.source.PageSize)
	if err != nil {
		return provider.Page{}, err
	}
	if l.isUnbounded(at.Number) {
		return provider.Page{}, newBadReplyFailure()
	}
	return convertRepositoryPage(l, at.Number, namespace+"/", func(row namespaceRow) *string { return row.Name })
}

func formatRepositoriesPath(namespace string) string {
	return "/v2/namespaces/" + namespace + "/repositories"
}

// isRepository reports whether path is a valid namespace/name, and so safe in a URL.
func isRepository(path string) bool {
	return ref.IsRepository(path) && strings.Count(path, "/") == 1
}
