package web

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/weirq/weir/client/weirtype"
)

// buildLink returns path with a query of alternating names and values. It omits empty values.
func buildLink(path string, namesAndValues ...string) string {
	parameters := url.Values{}
	for pair := range slices.Chunk(namesAndValues, 2) {
		if pair[1] != "" {
			parameters.Add(pair[0], pair[1])
		}
	}
	return (&url.URL{Path: path, RawQuery: parameters.Encode()}).RequestURI()
}

// setParameter returns r's URL with the values of one parameter replaced or, if there are none, removed.
func setParameter(r *http.Request, name string, values ...string) string {
	parameters := r.URL.Query()
	parameters.Del(requeuedParameter)
	parameters[name] = values
	return (&url.URL{Path: r.URL.Path, RawQuery: parameters.Encode()}).RequestURI()
}

func parseTargetFilter(r *http.Request) weirtype.TargetFilter {
	return weirtype.TargetFilter{
		Source: r.FormValue("source"), Kind: r.FormValue("kind"), Status: r.FormValue("status"), Query: r.FormValue("query"),
		Scanner: r.FormValue("scanner"), Target: r.FormValue("target"), Owner: r.FormValue("owner"),
	}
}

// buildFilterLink is the inverse of parseTargetFilter.
func buildFilterLink(path string, f weirtype.TargetFilter, namesAndValues ...string) string {
	return buildLink(path, append(namesAndValues,
		"source", f.Source, "kind", f.Kind, "status", f.Status, "query", f.Query, "scanner", f.Scanner, "target", f.Target, "owner", f.Owner)...)
}

// countLink is a count with the URL of the rows that it counts.
type countLink struct {
	Count int64
	URL   string
}

func newCountLink(count int64, path string, namesAndValues ...string) countLink {
	return countLink{count, buildLink(path, namesAndValues...)}
}
