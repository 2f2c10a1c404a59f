package explain

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/inspect/coverage"
)

const (
	maxSimilar = 10
	// typoLength is how many final bytes of a name may be wrong in a similar one.
	typoLength = 3
)

// describeUnknown says why text is unknown, and lists similar targets.
func (l *lookup) describeUnknown(ctx context.Context, text string) error {
	r, parseErr := ref.Parse(text)
	_, idErr := strconv.ParseInt(text, 10, 64)
	switch {
	case idErr == nil:
		l.reset(text)
		l.addNote("No row has this id, and no target this name or digest.")
		return nil
	case bareDigest.MatchString(l.Target) || digestPrefix.MatchString(trimEllipsis(text)):
		l.reset(text)
		l.addNote("Weir has not seen this digest. It knows manifests and indexes, not the image IDs that Docker prints.")
		return nil
	case parseErr != nil:
		l.addNote("No external source has this target, and it is not a reference: %v.", parseErr)
	case l.findExcludingSource(r) != "":
		l.addNote("Its repository is in exclude_repositories of %s.", l.findExcludingSource(r))
	case len(l.Rows) > 0:
		l.addNote("Weir knows the repository, but has not seen this in it. `weir enqueue %s` adds it.", humanize.QuoteOperand(r.String()))
	default:
		l.addSourceNote(r)
	}

	stem := text
	if parseErr == nil {
		stem = r.Name()
	}
	for _, prefix := range []string{text, trimTypo(text), trimTypo(stem)} {
		found, err := l.findByPrefix(ctx, prefix, "", maxSimilar)
		if err != nil {
			return err
		}
		for _, name := range found.listNames() {
			// One entry represents a repository and all its digests.
			if similar, err := ref.Parse(name); err == nil && similar.Digest() != "" && similar.String() == name {
				name = similar.Name()
			}
			if len(l.Similar) < maxSimilar && !slices.Contains(l.Similar, name) {
				l.Similar = append(l.Similar, name)
			}
		}
		if len(l.Similar) > 0 {
			break
		}
	}
	return nil
}

// findExcludingSource returns the first source whose exclude_repositories matches r, or "".
func (l *lookup) findExcludingSource(r ref.Ref) string {
	for _, name := range slices.Sorted(maps.Keys(l.rules.Sources)) {
		if isExcluded(l.rules.Sources[name], r.Name()) {
			return name
		}
	}
	return ""
}

// isExcluded reports whether the repository of reference is in source's exclude_repositories.
func isExcluded(source coverage.Source, reference string) bool {
	return source.Config.ExcludePattern != "" && regexp.MustCompile(source.Config.ExcludePattern).MatchString(reference)
}

func trimTypo(text string) string {
	return strings.ToValidUTF8(text[:len(text)-min(typoLength, len(text)/2)], "")
}

func (l *lookup) addSourceNote(r ref.Ref) {
	sources := slices.DeleteFunc(slices.Sorted(maps.Keys(l.rules.Sources)), func(name string) bool {
		return !l.rules.Sources[name].Configured || l.rules.Sources[name].Registry != r.Registry()
	})
	if len(sources) == 0 {
		l.addNote("Weir does not know this target, and no source serves %s. Add one to the config.", r.Registry())
		return
	}
	l.addNote("No query of %s has found this target. `weir coverage` shows any that could not be listed, and `weir enqueue --source %s %s` adds it.",
		strings.Join(sources, " or "), sources[0], humanize.QuoteOperand(r.String()))
}
