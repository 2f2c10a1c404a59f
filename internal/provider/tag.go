package provider

import (
	"context"
	"encoding/json/jsontext"
)

// TagPageRequest identifies one page of a repository's tags.
type TagPageRequest struct {
	// Repository is a path without a registry host, such as library/nginx.
	Repository string
	// Cursor is the previous page's Next, or nil for the first page.
	Cursor jsontext.Value
	// Resumed is set when an earlier attempt fetched the previous page.
	Resumed bool
}

// TagPage accounts for every name on one page. A name may repeat on a later page.
type TagPage struct {
	// Tags are resolved or skipped already.
	Tags []Tag
	// Unread are the names to pass to a [TagReader].
	Unread []string
	// Next is the driver's cursor, which any node can use later. It is nil on the last page.
	Next jsontext.Value
	// Truncated is set on the last page if max_tags left older tags unlisted.
	Truncated bool
}

// TagReader resolves a tag or a digest, ignoring the source's tag patterns. It is safe
// for concurrent use. With an error, the Tag's Skip is [SkipUnreadable] if the failure
// concerns only this reference, and empty if other references would fail too.
type TagReader func(ctx context.Context, reference string) (Tag, error)

// Tag is a name and its current content.
type Tag struct {
	Name string
	// Digest is the index of a multi-platform image, or the image's own manifest.
	// It is empty when the provider omits it or the tag was not read.
	Digest string
	Images []Image
	// Skip is set when the whole tag is skipped.
	Skip Skip
}

// Image is one manifest behind a tag.
type Image struct {
	Digest string
	// Platform is os/architecture or os/architecture/variant.
	Platform string
	// Skip is set when the manifest is not to be scanned.
	Skip Skip
}

// Skip is the reason why a tag or manifest is not queued.
type Skip string

// Reasons that follow from the source's settings.
const (
	SkipTagFilter      Skip = "tag_filter"
	SkipPlatformFilter Skip = "platform_filter"
	SkipMaxTags        Skip = "max_tags"
)

// Reasons that describe the content or the provider's reply.
const (
	SkipAttestation Skip = "attestation"
	SkipSignature   Skip = "signature"
	SkipNotImage    Skip = "not_an_image"
	SkipSchema1     Skip = "schema_1"
	SkipNoDigest    Skip = "no_digest"
	// SkipInvalidTag marks a listed name that the tag grammar rejects. The Tag's Name is escaped.
	SkipInvalidTag Skip = "invalid_tag"
	// SkipUnreadable marks a tag whose manifest the provider failed to serve.
	SkipUnreadable Skip = "unreadable"
)
