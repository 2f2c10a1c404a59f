package coverage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// RepositoryPattern selects repositories and their targets: those from Low up to, but
// excluding, High that match Expression.
type RepositoryPattern struct{ Low, High, Expression string }

// CompileRepositoryPattern returns the pattern that matches any of globs, of which there is at least one.
func CompileRepositoryPattern(globs []string) (RepositoryPattern, error) {
	var lows, highs, expressions []string
	for _, glob := range globs {
		prefix, isPattern := cutLiteralPrefix(glob)
		keys := newRepositoryRange(glob)
		if isPattern {
			keys = newPrefixRange(prefix)
		}
		lows, highs = append(lows, prefix), append(highs, keys.high)
		// A wildcard must not match into a target's digest.
		expressions = append(expressions, strings.ReplaceAll(compileGlob(glob), "\n]", "@]"))
	}
	expression := "^(" + strings.Join(expressions, "|") + ")(@|$)"
	if _, err := regexp.Compile(expression); err != nil {
		return RepositoryPattern{}, weirtype.Invalidf("invalid pattern %.200q: expected *, ? or a range such as [a-z]", globs[0])
	}
	return RepositoryPattern{Low: slices.Min(lows), High: slices.Max(highs), Expression: expression}, nil
}
