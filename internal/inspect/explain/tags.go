package explain

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

func (l *lookup) readTagsOfRepository(ctx context.Context, repository, tag string) error {
	rows, err := l.db.ListTagsOfRepository(ctx, repository, tag, MaxTags+1)
	l.setTags(rows)
	return err
}

func (l *lookup) setTags(rows []queries.WeirTag) {
	rows = slices.DeleteFunc(rows, func(row queries.WeirTag) bool { return !l.scope.HasSource(row.Source) })
	getEndTime := func(t queries.WeirTag) time.Time { return *cmp.Or(t.Until, new(l.Now.AddDate(1, 0, 0))) }
	slices.SortFunc(rows, func(a, b queries.WeirTag) int {
		return cmp.Or(getEndTime(b).Compare(getEndTime(a)), strings.Compare(a.Repository, b.Repository), strings.Compare(a.Source, b.Source),
			strings.Compare(a.Tag, b.Tag), strings.Compare(a.ImagePlatform, b.ImagePlatform))
	})
	countByCurrency := map[bool]int{}
	for _, row := range rows {
		if countByCurrency[row.Until == nil]++; countByCurrency[row.Until == nil] > MaxTags {
			l.Truncated = true
			l.addNote("Only %d current and %[1]d past tag entries are shown. Name one tag or digest for the rest.", MaxTags)
			continue
		}
		p := weirtype.TagPeriod{
			Source: row.Source, Repository: row.Repository, Tag: row.Tag, ImagePlatform: row.ImagePlatform, Digest: row.ImageDigest,
			Since: row.Since, Until: row.Until, Skip: *cmp.Or(row.Skip, new(string)),
		}
		if row.Digest != row.ImageDigest {
			p.IndexDigest = row.Digest
		}
		l.Tags = append(l.Tags, p)
	}
	if l.Kind == weirtype.ExplainedTag && len(l.Tags) > 0 && l.Tags[0].Until != nil {
		l.addNote("The tag has been gone since %s.", l.formatExactTime(*l.Tags[0].Until))
	}
}

// listTagAnchors returns the targets that may have been resolved to the tags.
func (l *lookup) listTagAnchors() (targets []string) {
	for _, p := range l.Tags {
		targets = append(targets, p.Repository, p.Repository+":"+p.Tag)
	}
	return targets
}

func (l *lookup) listTagImages() (targets []string) {
	for _, p := range l.Tags {
		if p.Digest != "" {
			targets = append(targets, p.Repository+"@"+p.Digest)
		}
	}
	return targets
}

// addSkipNotes says once for each reason why current manifests were not queued.
func (l *lookup) addSkipNotes() {
	for _, p := range l.Tags {
		if p.Skip != "" && p.Until == nil {
			l.addNote("What is marked %s is not queued: %s.", p.Skip, coverage.DescribeSkip(provider.Skip(p.Skip)))
		}
	}
}
