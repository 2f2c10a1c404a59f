package coverage

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
)

// Selection is one canonical tag, digest or external target of one source.
type Selection struct {
	Source, Target string
	// Ref is the zero value for an external target.
	Ref ref.Ref
	// ImageDigests are the images whose queue rows are read, so that the cost does not
	// depend on the repository's other rows. Any other image is reported as not queued.
	ImageDigests []string
}

// ListImageLines returns the image lines of s for scanners, in the order of their cursors.
// maxAge is as [weirtype.CoverageFilter.MaxAge]. No exception applies.
func ListImageLines(ctx context.Context, pool *pgxpool.Pool, rules Rules, s Selection, scanners []string, maxAge time.Duration) (lines []weirtype.CoverageLine, err error) {
	r := &report{Rules: rules, pool: pool, scanners: scanners, sources: []string{s.Source}, filter: weirtype.CoverageFilter{MaxAge: maxAge}}
	for p, err := range r.listPages(ctx, s.getScope(), linePageSize) {
		if err != nil {
			return nil, err
		}
		pageLines, err := r.readLines(ctx, p)
		if err != nil {
			return nil, err
		}
		for _, line := range sortLines(pageLines, "") {
			lines = append(lines, *line)
		}
	}
	return slices.DeleteFunc(lines, func(line weirtype.CoverageLine) bool { return line.Kind != weirtype.LineImage }), nil
}

func (s Selection) getScope() scope {
	if s.Ref == (ref.Ref{}) {
		return scope{ranges: []keyRange{newTargetRange(s.Target)}}
	}
	ranges := []keyRange{newTargetRange(s.Ref.Name() + "@")} // the key of the repository's tags and pins
	for _, digest := range s.ImageDigests {
		ranges = append(ranges, newTargetRange(s.Ref.Name()+"@"+digest))
	}
	subject := "\n" + regexp.QuoteMeta(s.Ref.Tag()) + "\n"
	if s.Ref.Digest() != "" {
		// Only the pin's lines, which have no tag, and whose last field is the pinned digest.
		subject = "\n\n.*\n" + s.Ref.Digest() + "$"
	}
	return scope{ranges: mergeRanges(ranges), subjects: []string{"^" + regexp.QuoteMeta(s.Ref.Name()) + subject}}
}
