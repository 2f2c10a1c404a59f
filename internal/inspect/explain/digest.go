package explain

import (
	"context"
	"slices"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/queries"
)

// readBareDigest reads a digest's tags and pins in every repository, and returns its targets.
func (l *lookup) readBareDigest(ctx context.Context, digest string) ([]string, error) {
	rows, err := l.listDigestsInRange(ctx, digest, digest+"\x01", MaxTargets)
	if err != nil {
		return nil, err
	}
	targets, err := l.db.ListTargetsOfContent(ctx, digest)
	if err != nil {
		return nil, err
	}
	var repositories []string
	for _, row := range rows {
		if !slices.Contains(repositories, row.Repository) {
			repositories, targets = append(repositories, row.Repository), append(targets, row.Repository+"@"+digest)
		}
	}
	images, err := l.readDigest(ctx, digest, "", coverage.MaxRune, repositories)
	return append(targets, images...), err
}

// readDigest reads a digest's tags in the repositories from low to high, and its pins
// in pinRepositories. It returns the targets of the pinned images.
func (l *lookup) readDigest(ctx context.Context, digest, low, high string, pinRepositories []string) (images []string, err error) {
	tags, err := l.db.ListTagsOfDigest(ctx, queries.ListTagsOfDigestParams{Digest: digest, Low: low, High: high, MaxRows: 2*MaxTags + 1})
	if err != nil {
		return nil, err
	}
	l.setTags(tags)
	isIndex := slices.ContainsFunc(l.Tags, func(p weirtype.TagPeriod) bool { return p.IndexDigest == digest && p.Digest != "" })

	pins, err := l.db.ListPinsOfDigest(ctx, pinRepositories, digest)
	pins = slices.DeleteFunc(pins, func(pin queries.ListPinsOfDigestRow) bool { return !l.scope.HasSource(pin.Source) })
	for _, pin := range pins {
		l.Found, isIndex = true, isIndex || pin.ImageDigest != digest
		images = append(images, pin.Repository+"@"+pin.ImageDigest)
		if pin.Holder == "manual" {
			l.addNote("It is pinned, so it stays in coverage and rescans. `weir unpin %s` ends that.", humanize.QuoteOperand(pin.Repository+"@"+pin.Digest))
		} else {
			l.addNote("It is pinned by %s, so it stays in coverage and rescans.", pin.Holder)
		}
		if !pin.Verified {
			l.addNote("Its platform is unverified: no provider has said whether the digest is an index.")
		}
	}
	if l.Kind = weirtype.ExplainedImage; isIndex {
		l.Kind = weirtype.ExplainedIndex
		l.addNote("This is an index. Weir scans the images in it, each by its own digest.")
	}
	if len(pins) == 0 && len(l.Tags) > 0 && l.Tags[0].Until != nil && !l.Truncated {
		l.addNote("It is superseded: no tag has pointed at it since %s.", l.formatExactTime(*l.Tags[0].Until))
	}
	return images, err
}
