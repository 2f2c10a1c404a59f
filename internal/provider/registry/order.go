package registry

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

var (
	// versionTag matches 1.27, v2 and 20260131-rc1, but not a commit hash such as 9f3c2ab.
	versionTag = regexp.MustCompile(`^v?([0-9]+(?:\.[0-9]+){0,2})($|[._-].*)`)
	// letterThenDigit finds where to split rc10 into rc.10, which semver orders after rc.9.
	letterThenDigit = regexp.MustCompile(`([A-Za-z])([0-9])`)
)

// sortNewestFirst approximates push order, which registries do not report: latest, then
// versions by descending semver precedence, then other names in reverse natural order.
func sortNewestFirst(tags []string) {
	type entry struct {
		rank            int
		version         *semver.Version
		naturalKey, tag string
	}
	collator := collate.New(language.Und, collate.Numeric)
	var buffer collate.Buffer
	entries := make([]entry, len(tags))
	for i, tag := range tags {
		e := entry{version: parseVersion(tag), naturalKey: string(collator.KeyFromString(&buffer, tag)), tag: tag}
		buffer.Reset()
		if tag == "latest" {
			e.rank = 2
		} else if e.version != nil {
			e.rank = 1
		}
		entries[i] = e
	}
	slices.SortFunc(entries, func(a, b entry) int {
		order := cmp.Compare(b.rank, a.rank)
		if a.version != nil && b.version != nil {
			order = b.version.Compare(a.version)
		}
		return cmp.Or(order, cmp.Compare(b.naturalKey, a.naturalKey), cmp.Compare(b.tag, a.tag))
	})
	for i, e := range entries {
		tags[i] = e.tag
	}
}

// parseVersion returns nil if tag does not begin with a version. A suffix that semver
// rejects is ignored, as in 1.2.3.4, except that one after a hyphen marks a prerelease.
func parseVersion(tag string) *semver.Version {
	match := versionTag.FindStringSubmatch(tag)
	if match == nil {
		return nil
	}
	core, suffix := match[1], match[2]
	if version, err := semver.NewVersion(core + letterThenDigit.ReplaceAllString(suffix, "$1.$2")); err == nil {
		return version
	}
	if strings.HasPrefix(suffix, "-") {
		core += "-0"
	}
	version, _ := semver.NewVersion(core) // nil if a number overflows
	return version
}
