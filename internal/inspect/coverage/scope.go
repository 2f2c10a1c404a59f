package coverage

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
)

// MaxRune sorts after any text that can follow a prefix.
const MaxRune = "\U0010FFFF"

// keyRange is the targets and repository keys from low up to, but excluding, high.
type keyRange struct{ low, high string }

func newRepositoryRange(repository string) keyRange {
	return keyRange{repository + "@", repository + "A"}
}
func newTargetRange(target string) keyRange { return keyRange{target, target + "\x01"} }
func newPrefixRange(prefix string) keyRange { return keyRange{prefix, prefix + MaxRune} }

// mergeRanges returns sorted, disjoint ranges with the same keys.
func mergeRanges(ranges []keyRange) (merged []keyRange) {
	slices.SortFunc(ranges, func(a, b keyRange) int { return strings.Compare(a.low, b.low) })
	for _, r := range ranges {
		if last := len(merged) - 1; last >= 0 && r.low <= merged[last].high {
			merged[last].high = max(merged[last].high, r.high)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// splitRanges divides sorted, disjoint ranges into the keys below key and the others.
func splitRanges(ranges []keyRange, key string) (below, above []keyRange) {
	i := slices.IndexFunc(ranges, func(r keyRange) bool { return r.high > key })
	switch {
	case i < 0:
		return ranges, nil
	case ranges[i].low >= key:
		return ranges[:i], ranges[i:]
	}
	return slices.Concat(ranges[:i], []keyRange{{ranges[i].low, key}}), slices.Concat([]keyRange{{key, ranges[i].high}}, ranges[i+1:])
}

func getBounds(ranges []keyRange) (lows, highs []string) {
	for _, r := range ranges {
		lows, highs = append(lows, r.low), append(highs, r.high)
	}
	return lows, highs
}

// scope is the part of the queue that a report reads.
type scope struct {
	ranges []keyRange
	// subjects are the alternatives of weir.coverage_lines' p_subject. None matches every line.
	subjects []string
	// prefixes are the literal prefixes of the repository patterns. A query that can
	// find a repository with one of them is in the scope.
	prefixes []string
}

func (s *scope) add(other scope) {
	s.ranges = mergeRanges(slices.Concat(s.ranges, other.ranges))
	s.subjects = append(s.subjects, other.subjects...)
	s.prefixes = append(s.prefixes, other.prefixes...)
}

func (s scope) overlapsPrefix(prefix string) bool {
	return slices.ContainsFunc(s.prefixes, func(p string) bool { return strings.HasPrefix(p, prefix) || strings.HasPrefix(prefix, p) })
}

// parseReference returns the scope of one reference or pattern.
func parseReference(rules Rules, input string) (scope, error) {
	text, err := ref.Opaque(input)
	if err != nil {
		return scope{}, weirtype.Invalidf("reference %.200q: %v", input, err)
	}
	// Any text can be an external source's target.
	s := scope{ranges: []keyRange{newTargetRange(text)}, subjects: []string{"^" + regexp.QuoteMeta(text) + "\n\n\n"}}

	name, tag, digest := SplitReference(text)
	names := rules.ExpandName(name)
	if parsed, err := ref.Parse(text); err == nil {
		tag, digest = parsed.Tag(), parsed.Digest()
		if !slices.Contains(names, parsed.Name()) {
			names = append(names, parsed.Name())
		}
	}
	var suffix string
	if digest != "" {
		suffix = ".*\n" + regexp.QuoteMeta(digest)
	} else if tag != "" {
		suffix = "(" + compileGlob(tag) + "\n|\n\n)" // A gap in the repository's listing applies to the tag.
	}
	for _, name := range names {
		subject := "^" + compileGlob(name) + "\n" + suffix
		if _, err := regexp.Compile(subject); err != nil {
			return scope{}, weirtype.Invalidf("invalid pattern %.200q: expected *, ? or a range such as [a-z]", text)
		}
		s.subjects = append(s.subjects, subject)
		if prefix, isPattern := cutLiteralPrefix(name); isPattern {
			s.ranges, s.prefixes = append(s.ranges, newPrefixRange(prefix)), append(s.prefixes, prefix)
		} else {
			s.ranges = append(s.ranges, newRepositoryRange(name))
		}
	}
	s.ranges = mergeRanges(s.ranges)
	return s, nil
}

// SplitReference splits NAME[:TAG][@DIGEST] without validating the parts.
func SplitReference(text string) (name, tag, digest string) {
	name, digest, _ = strings.Cut(text, "@")
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		return name[:colon], name[colon+1:], digest
	}
	return name, "", digest
}

var wildcard = regexp.MustCompile(`\*\*|[*?]|\[\^?[\w./-]+]`)

func cutLiteralPrefix(glob string) (prefix string, isPattern bool) {
	if match := wildcard.FindStringIndex(glob); match != nil {
		return glob[:match[0]], true
	}
	return glob, false
}

// compileGlob translates a glob into a regular expression that Go and PostgreSQL both
// accept. Only ** matches a slash.
func compileGlob(glob string) string {
	expressions := map[string]string{"**": "[^\n]*", "*": "[^/\n]*", "?": "[^/\n]"}
	var b strings.Builder
	offset := 0
	for _, match := range wildcard.FindAllStringIndex(glob, -1) {
		token := glob[match[0]:match[1]]
		b.WriteString(regexp.QuoteMeta(glob[offset:match[0]]) + cmp.Or(expressions[token], token))
		offset = match[1]
	}
	return b.String() + regexp.QuoteMeta(glob[offset:])
}
