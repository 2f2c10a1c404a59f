// Package pin keeps explicitly named digests in coverage and rescans, and records
// their content: a pinned digest can be an image manifest or an index.
//
// The SQL function weir.pin_digests creates pins. It takes a digest's content from
// weir.tags if it is there. Otherwise the digest is queued as an unverified image and
// gets an anchor, for which the resolver calls [ListKnownImages] and [RecordImages].
package pin

import (
	"context"
	"fmt"
	"slices"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/queries"
)

// Image is one image of a pinned digest: the digest itself, or an entry of its index.
type Image struct {
	Digest   string
	Platform string
	// Skip is the reason why an index entry is not scanned, or empty.
	Skip string
}

// ListKnownImages returns the images of target's digest, or none if the provider must be asked.
func ListKnownImages(ctx context.Context, db queries.DBTX, source string, target ref.Ref) ([]Image, error) {
	rows, err := queries.New(db).ListKnownImages(ctx, source, target.Name(), target.Digest())
	if err != nil {
		return nil, fmt.Errorf("list the known images of a digest: %w", err)
	}
	var images []Image
	for _, row := range rows {
		images = append(images, Image(row))
	}
	return images, nil
}

// RecordImages stores the images of target's digest and admits those without a Skip.
// With no images the digest remains unverified, and its own rows become due.
func RecordImages(ctx context.Context, db queries.DBTX, source string, target ref.Ref, images []Image) error {
	params := queries.RecordDigestImagesParams{Source: source, Repository: target.Name(), Digest: target.Digest()}
	for _, image := range images {
		params.ImageDigests = append(params.ImageDigests, image.Digest)
		params.ImagePlatforms = append(params.ImagePlatforms, image.Platform)
		params.Skips = append(params.Skips, image.Skip)
	}
	if err := queries.New(db).RecordDigestImages(ctx, params); err != nil {
		return fmt.Errorf("record the images of a digest: %w", err)
	}
	return nil
}

// AdmitAnchors admits anchors for one batch of the digests that were pinned while no node was running.
func AdmitAnchors(ctx context.Context, db queries.DBTX) error {
	if _, err := queries.New(db).AdmitDigestAnchors(ctx, weirtype.MaxBatch); err != nil {
		return fmt.Errorf("admit the anchors of pinned digests: %w", err)
	}
	return nil
}

// Unpin ends the manual pins of references in source, or in every source if it is
// empty. If a reference has no digest, no pin is ended.
func Unpin(ctx context.Context, db queries.DBTX, source string, references []string) (weirtype.Unpinned, error) {
	targets := make([]string, len(references))
	for i, text := range references {
		parsed, err := ref.Parse(text)
		if err != nil {
			return weirtype.Unpinned{}, weirtype.Invalidf("target %d: %v", i+1, err)
		}
		if parsed.Digest() == "" {
			return weirtype.Unpinned{}, weirtype.Invalidf("target %d: %s has no digest; only REPOSITORY@DIGEST can be pinned", i+1, parsed)
		}
		targets[i] = parsed.String()
	}
	slices.Sort(targets)
	targets = slices.Compact(targets)

	ended, err := queries.New(db).EndManualPins(ctx, source, targets)
	if err != nil {
		return weirtype.Unpinned{}, fmt.Errorf("end manual pins: %w", err)
	}
	slices.Sort(ended)
	result := weirtype.Unpinned{Unpinned: []string{}, NotPinned: []string{}}
	for _, target := range targets {
		if _, found := slices.BinarySearch(ended, target); found {
			result.Unpinned = append(result.Unpinned, target)
		} else {
			result.NotPinned = append(result.NotPinned, target)
		}
	}
	return result, nil
}
