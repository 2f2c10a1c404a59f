package registry

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/weirq/weir/internal/provider"
)

const (
	// maxPages ends a listing whose links never end.
	maxPages = 10_000
	// maxPageValues is far above any page size, because some registries ignore n.
	maxPageValues = 1_000_000
	// maxNameBytes is above the length of any valid repository name or tag.
	maxNameBytes = 300
	maxLinkBytes = 8 << 10
)

var nextLinkPattern = regexp.MustCompile(`(?i)<([^>]+)>[^<]*;\s*rel="?next\b`)

// list fetches one page of the names under key, which is "tags" or "repositories".
// next is the path and query of the following page, or empty. A null list is empty,
// and a reply without the key is an error. A name longer than maxNameBytes is
// truncated, and remains invalid.
func (c *client) list(ctx context.Context, uri, scope, key string) (names []string, next string, err error) {
	decode := func(body []byte) (err error) {
		names, err = decodeNames(body, key)
		return err
	}
	r, err := c.do(ctx, request{method: http.MethodGet, uri: uri, scope: scope, accept: "application/json", decode: decode})
	if err != nil {
		return nil, "", err
	}
	if next, err = getNextURI(uri, r.header, names); err != nil || next == uri || len(next) > maxLinkBytes {
		return nil, "", newBadReplyFailure()
	}
	return names, next, nil
}

func decodeNames(body []byte, key string) (names []string, err error) {
	var envelope struct{ Tags, Repositories json.RawMessage }
	if err := provider.DecodeReply(body, maxPageValues, &envelope); err != nil {
		return nil, err
	}
	encoded := envelope.Tags
	if key == "repositories" {
		encoded = envelope.Repositories
	}
	if json.Unmarshal(encoded, &names) != nil {
		return nil, newBadReplyFailure()
	}
	for i, name := range names {
		if len(name) > maxNameBytes {
			names[i] = strings.ToValidUTF8(name[:maxNameBytes], "") + " [truncated]"
		}
	}
	return names, nil
}

// getNextURI returns the path and query of the page after uri, or "". The next
// request goes to the registry, whichever host the link names.
func getNextURI(uri string, header http.Header, names []string) (string, error) {
	current, err := url.ParseRequestURI(uri)
	if err != nil {
		return "", err
	}
	if match := nextLinkPattern.FindStringSubmatch(strings.Join(header.Values("Link"), ",")); match != nil {
		link, err := current.Parse(match[1])
		if err != nil {
			return "", err
		}
		// Behind a redirect or a reverse proxy, a link names the same endpoint by the
		// backend's path, which is not valid at the registry's host.
		if path.Base(link.Path) == path.Base(current.Path) {
			link.Path, link.RawPath = current.Path, current.RawPath
		}
		return (&url.URL{Path: link.Path, RawPath: link.RawPath, RawQuery: link.RawQuery}).RequestURI(), nil
	}

	// The link is optional, so a full page without one may not be the last. A
	// registry that ignores "last" ends the next page with the same name.
	query := current.Query()
	if len(names) == 0 || strconv.Itoa(len(names)) != query.Get("n") || names[len(names)-1] == query.Get("last") {
		return "", nil
	}
	query.Set("last", names[len(names)-1])
	return current.EscapedPath() + "?" + query.Encode(), nil
}
