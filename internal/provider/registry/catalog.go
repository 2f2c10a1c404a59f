package registry

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
)

const (
	catalogScope = "registry:catalog:*"
	wildcards    = "*?["
)

// Repositories returns a query without wildcards unchanged, and sends no request.
// For a pattern it returns the matching names on one page of the catalogue,
// including invalid ones: the caller reports those.
func (d *Driver) Repositories(ctx context.Context, query string, at provider.Position) (provider.Page, error) {
	if !strings.ContainsAny(query, wildcards) {
		return provider.Page{Names: []string{query}}, nil
	}
	if at.Number > maxPages {
		return provider.Page{}, newBadReplyFailure()
	}
	prefix, _, _ := strings.Cut(query, "/")
	prefixCatalog := "/v2/" + prefix + "/_catalog"

	uri := cmp.Or(at.Cursor, fmt.Sprintf("/v2/_catalog?n=%d", d.source.PageSize))
	names, next, err := d.client.list(ctx, uri, catalogScope, "repositories")
	if at.Cursor == "" && isUnsupported(err) && !strings.ContainsAny(prefix, wildcards) {
		// A server that hosts several registries can have one catalogue per path prefix.
		uri = fmt.Sprintf("%s?n=%d", prefixCatalog, d.source.PageSize)
		rootErr := err
		if names, next, err = d.client.list(ctx, uri, catalogScope, "repositories"); hasStatus(err, http.StatusBadRequest) {
			err = rootErr // The registry took "_catalog" for part of an invalid name.
		}
	}
	switch status := provider.AsFailure(err).Status; {
	case isUnsupported(err) && at.Cursor == "":
		return provider.Page{}, &provider.Failure{Category: provider.NoCatalog, Status: status}
	case isUnsupported(err):
		return provider.Page{}, newUnexpectedStatusFailure(status)
	case err != nil:
		return provider.Page{}, err
	}

	if strings.HasPrefix(uri, prefixCatalog) {
		for i, name := range names {
			names[i] = prefix + "/" + name
		}
	}
	page := provider.Page{Names: slices.DeleteFunc(names, func(name string) bool { return !config.MatchRepository(query, name) })}
	if next != "" {
		page.Next = &provider.Position{Number: at.Number + 1, Cursor: next}
	}
	return page, nil
}

// isUnsupported reports whether err can mean that the registry does not implement
// the request's route or method.
func isUnsupported(err error) bool {
	return provider.AsFailure(err).Category == provider.NotFound ||
		hasStatus(err, http.StatusMethodNotAllowed) || hasStatus(err, http.StatusNotImplemented)
}
