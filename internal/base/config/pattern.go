package config

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/weirq/weir/internal/base/ref"
)

// A pattern that nothing can match is rejected, since it would silently leave images
// unscanned. A regular expression, or a list inside one item, is the usual cause.

var wildcard = regexp.MustCompile(`\[[^]]*]|[*?]`)

// expandWildcards returns a name that has a letter for each of the pattern's wildcards.
func expandWildcards(pattern string) (string, error) {
	if _, err := path.Match(pattern, ""); err != nil {
		return "", fmt.Errorf("%s is not a valid pattern: it can use *, ? and [a-z]", quote(pattern))
	}
	return wildcard.ReplaceAllString(pattern, "a"), nil
}

func parseRepositoryPattern(text string) (string, error) {
	name, err := expandWildcards(text)
	switch {
	case err != nil:
		return "", err
	case !ref.IsRepository(name) || text != strings.ToLower(text):
		return "", fmt.Errorf("%s is not a repository: give a lower-case path or pattern without host or tag, such as team/app or team/*", quote(text))
	case strings.Contains(strings.TrimSuffix(text, "**"), "**"):
		return "", fmt.Errorf("%s has ** before its end, the only position where that crosses a /; write * for each component", quote(text))
	}
	return text, nil
}

func parseTagPattern(text string) (string, error) {
	name, err := expandWildcards(text)
	if err == nil && !ref.IsTag(name) {
		err = fmt.Errorf("no tag can match %s: give one pattern to an item, with *, ? and [a-z] rather than a regular expression", quote(text))
	}
	return text, err
}

var imagePlatformPattern = regexp.MustCompile(`^[a-z0-9]+/([a-z0-9_]+)(/[a-z0-9.]+)?$`)

// unameArchitectures gives the name that images use for what `uname -m` prints.
var unameArchitectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64", "armv7l": "arm/v7", "i386": "386", "i686": "386"}

func parseImagePlatform(text string) (string, error) {
	m := imagePlatformPattern.FindStringSubmatch(text)
	if m == nil {
		return "", fmt.Errorf("expected os/architecture or os/architecture/variant, such as linux/amd64, not %s", quote(text))
	}
	if name, found := unameArchitectures[m[1]]; found {
		return "", fmt.Errorf("write %s for %s, as images do", name, m[1])
	}
	return text, nil
}
