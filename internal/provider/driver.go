// Package provider is the interface between Weir and the services that store container
// images. Discovery and the resolver see only a [Driver] and its [Failure] values.
package provider

import "context"

// Driver lists repositories and resolves their tags. It is safe for concurrent use, and
// keeps no state between pages. Every error it returns is a *Failure or the context's error.
type Driver interface {
	// Repositories fetches one page of the repositories that query finds.
	Repositories(ctx context.Context, query string, at Position) (Page, error)

	// ListTags fetches one page of a repository's tags.
	ListTags(ctx context.Context, req TagPageRequest) (TagPage, error)

	// NewTagReader returns a reader for a repository path. known maps a digest to the
	// images found behind it earlier, whose manifests the reader does not fetch again.
	NewTagReader(repository string, known map[string][]Image) TagReader
}

// Position names a page of a listing.
type Position struct {
	// Number counts from 1. Search pages can be fetched by number alone.
	Number int
	// Cursor is what the previous page's Next carried, for providers that need it.
	Cursor string
}

// Page is one valid reply to a listing. It may be empty.
type Page struct {
	// Names are repository paths without a registry host, as the provider spelled them.
	Names []string
	// Total is the number of hits that the provider reports, or 0 if it reports none.
	Total int64
	// Next is nil when the provider says that this page is the last.
	Next *Position
}
