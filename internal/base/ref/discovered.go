package ref

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

var errNotRepository = errors.New("the provider returned a name that cannot be a repository")

// Discovered returns the anchor target for a repository name that the provider
// at host returned. The result may be rejected by [Parse]: such a name is admitted
// and fails alone when it is resolved, instead of failing its whole page. The
// error is for a name that cannot be a repository at all: one that is empty, too
// long, not printable, or that would parse as a tag, a digest or another path.
func Discovered(host, name string) (string, error) {
	if !utf8.ValidString(name) {
		return "", errNotRepository
	}
	name = strings.ToLower(strings.TrimSpace(name))
	if strings.ContainsFunc(name, isForbiddenInName) {
		return "", errNotRepository
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." {
			return "", errNotRepository
		}
	}
	target := host + "/" + qualifyPath(host, name)
	if len(target) > MaxTargetBytes {
		return "", errNotRepository
	}
	return target, nil
}

func isForbiddenInName(r rune) bool {
	return r == ':' || r == '@' || unicode.IsSpace(r) || !unicode.IsPrint(r)
}
