package resolver

import (
	"context"

	"github.com/weirq/weir/internal/core/pin"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// readNamedDigest sets digestImages from what is recorded, or else from the provider.
func (a *attempt) readNamedDigest(ctx context.Context) error {
	recorded, err := pin.ListKnownImages(ctx, a.pool, a.source.Name, a.target)
	if err != nil {
		return err
	}
	for _, image := range recorded {
		a.digestImages = append(a.digestImages, provider.Image{Digest: image.Digest, Platform: image.Platform, Skip: provider.Skip(image.Skip)})
	}
	if len(recorded) > 0 {
		return nil
	}
	tag, err := a.driver.NewTagReader(a.target.Repository(), nil)(ctx, a.target.Digest())
	a.digestImages = tag.Images
	return err
}

// recordDigestImages stores digestImages. With none, the digest is scanned as it was named.
func (a *attempt) recordDigestImages(ctx context.Context, db queries.DBTX) error {
	var images []pin.Image
	for _, image := range provider.NewSelection(a.source.Resolver).FilterImages(a.digestImages) {
		images = append(images, pin.Image{Digest: image.Digest, Platform: image.Platform, Skip: string(image.Skip)})
	}
	return pin.RecordImages(ctx, db, a.state.Source, a.target, images)
}
