package findings

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weirq/weir/client/weirtype"
)

// maxSearchTextBytes is the length at which the index truncates a field.
const maxSearchTextBytes = 1024

var globToken = regexp.MustCompile(`\*+|\[[\^!]?[\w.-]+]|.`)

// parseSearchText trims the value of a filter's field and rejects what nothing can match.
func parseSearchText(field, text string) (string, error) {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return "", weirtype.Invalidf("%s is empty", field)
	case len(text) > maxSearchTextBytes:
		return "", weirtype.Invalidf("%s has %d bytes; the limit is %d", field, len(text), maxSearchTextBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return "", weirtype.Invalidf("%s %.200q has a control character or invalid UTF-8", field, text)
	}
	return text, nil
}

// lowerASCII is PostgreSQL's lower in the C collation.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		return r
	}, text)
}

// compileGlob returns prefix and then a regular expression for glob that Go and PostgreSQL both accept.
func compileGlob(field, prefix, glob string) (string, error) {
	glob, err := parseSearchText(field, glob)
	if err != nil {
		return "", err
	}
	expression := prefix + globToken.ReplaceAllStringFunc(glob, func(token string) string {
		switch {
		case token[0] == '*':
			return ".*"
		case token == "?":
			return "."
		case token[0] == '[' && len(token) > 1:
			return strings.Replace(token, "[!", "[^", 1)
		}
		return regexp.QuoteMeta(token)
	}) + "$"
	if _, err := regexp.Compile(expression); err != nil {
		return "", weirtype.Invalidf("invalid %s pattern %.200q: expected *, ? or a range such as [0-9]", field, glob)
	}
	return expression, nil
}

// compilePURL returns a regular expression for a lower-case purl, in which * is the only
// wildcard. It accepts any version or qualifiers that purl omits, and percent-encoding.
func compilePURL(purl string) string {
	translate := strings.NewReplacer(`\*`, ".*", "/@", "/%40", ":", "(:|%3a)", "%3a", "(:|%3a)", `\+`, `(\+|%2b)`, "%2b", `(\+|%2b)`)
	return "^pkg:" + translate.Replace(regexp.QuoteMeta(strings.TrimPrefix(purl, "pkg:"))) + "([@?#&]|$)"
}
