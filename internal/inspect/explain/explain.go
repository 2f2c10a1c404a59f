// Package explain reports one target's origin, tags, attempts and next step, and
// searches targets by a partial name.
//
// Every read uses an index and a limit, so the cost does not depend on the size of the queue.
package explain

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/queries"
)

// The limits of an explanation. One that reaches a limit says so in its notes.
const (
	// MaxTags bounds the current tag periods, and separately the past ones.
	MaxTags = 200
	// MaxTargets bounds the targets whose rows are included.
	MaxTargets = 100
	// MaxAttempts is divided equally among the rows, each of which keeps its latest.
	MaxAttempts = 1000
	// MaxHolds bounds the holds and reactivations of one row.
	MaxHolds = 100
)

// bareDigest matches a complete digest without a repository. The algorithm is optional for SHA-256.
var bareDigest = regexp.MustCompile(`^@?(?:(?:sha256:)?([0-9a-f]{64})|sha512:[0-9a-f]{128})$`)

// Options are what the caller may see.
type Options struct {
	// IncludeStderr keeps the field stderr_tail in results.
	IncludeStderr bool
	// Scope hides other sources' targets and other scanners' rows.
	Scope weirtype.Scope
}

// Explain takes a repository, a tag, a digest, an external source's target or a row's
// id. The host, the namespace and the end of a digest are optional if one target
// matches. An unknown target is no error: Found is false. Text that cannot be a
// target is a *[weirtype.InvalidError].
func Explain(ctx context.Context, pool *pgxpool.Pool, text string, options Options) (weirtype.Explanation, error) {
	text, err := ref.Opaque(text)
	if err != nil {
		return weirtype.Explanation{}, weirtype.Invalidf("%v", err)
	}
	rules, err := coverage.ReadRules(ctx, pool)
	if err != nil {
		return weirtype.Explanation{}, err
	}
	l := &lookup{searcher: newSearcher(rules, options.Scope), options: options}
	err = postgres.RunReadOnlyTx(ctx, pool, func(db *queries.Queries) error {
		l.db = db
		return l.findTarget(ctx, text)
	})
	if err != nil {
		return weirtype.Explanation{}, fmt.Errorf("explain a target: %w", err)
	}
	return l.Explanation, nil
}

// lookup builds one explanation, in one snapshot.
type lookup struct {
	weirtype.Explanation
	searcher
	options Options
	// rescanIntervals maps a row's id to its scanner's or source's interval; 0 is off.
	rescanIntervals map[int64]time.Duration
	// indexRowIDs are the rows whose target is a pinned index.
	indexRowIDs []int64
}

func (l *lookup) findTarget(ctx context.Context, text string) error {
	if err := l.readTarget(ctx, text); err != nil || l.Found {
		return err
	}
	if id, err := strconv.ParseInt(text, 10, 64); err == nil {
		if targets, err := l.db.ListTargetsByID(ctx, id, l.scope.Sources); err != nil {
			return err
		} else if len(targets) > 0 {
			return l.readTarget(ctx, targets[0])
		}
	}
	names, err := l.completeName(ctx, text)
	switch {
	case err != nil:
		return err
	case len(names) == 0:
		return l.describeUnknown(ctx, text)
	case len(names) == 1:
		return l.readTarget(ctx, names[0])
	}
	l.reset(text)
	l.addNote("Several targets match. Give more of the name or digest.")
	l.Similar = names[:min(len(names), maxSimilar)]
	return nil
}

// completeName returns the known names that equal text but for its case, host,
// namespace or the end of its digest. A partial name or tag is never completed, since
// app:1.4.1 is not app:1.4.
func (l *lookup) completeName(ctx context.Context, text string) ([]string, error) {
	s, p, found := l.searcher, parsePartialReference(trimEllipsis(text)), matches{}
	if err := s.addDigests(ctx, found, p); err != nil {
		return nil, err
	}
	names := found.listNames()
	if p.digest != "" || len(names) > 0 {
		// One digest in several repositories is one target.
		digests := matches{}
		for _, name := range names {
			_, digest, _ := strings.Cut(name, "@")
			digests.add(digest, name)
		}
		if p.name == "" || p.digest == "" {
			return digests.listNames(), nil
		}
		return names, nil
	}
	if p.tag != "" {
		if err := s.addTags(ctx, found, p, "", maxIndexEntries); err != nil {
			return nil, err
		}
		return slices.DeleteFunc(found.listNames(), func(name string) bool { return !strings.EqualFold(name[strings.LastIndexByte(name, ':')+1:], p.tag) }), nil
	}

	repositories, err := s.findRepositories(ctx, p.name)
	if err != nil {
		return nil, err
	}
	var lows, highs []string
	for _, repository := range repositories {
		lows = append(lows, repository, repository+":", repository+"@")
		highs = append(highs, repository+"\x01", repository+";", repository+"A")
	}
	targets, err := l.listTargetsInRanges(ctx, lows, highs, 1)
	for _, target := range targets {
		repository, _, _ := coverage.SplitReference(target)
		found.add(repository, target)
	}
	return found.listNames(), err
}

func (l *lookup) reset(target string) {
	l.Explanation = weirtype.Explanation{
		Target: target, Kind: weirtype.ExplainedUnknown, Now: l.rules.Now,
		Notes: []string{}, Tags: []weirtype.TagPeriod{}, Rows: []weirtype.ExplainedRow{}, Similar: []string{},
	}
}

// readTarget replaces the explanation with that of text, taken literally.
func (l *lookup) readTarget(ctx context.Context, text string) (err error) {
	l.reset(text)
	// Any text can be an external source's target.
	ownTargets := []string{text}
	var relatedTargets []string
	if m := bareDigest.FindStringSubmatch(strings.ToLower(text)); m != nil {
		if l.Target = strings.TrimPrefix(m[0], "@"); m[1] != "" {
			l.Target = "sha256:" + m[1]
		}
		relatedTargets, err = l.readBareDigest(ctx, l.Target)
		ownTargets = append(ownTargets, relatedTargets...)
	} else if r, parseErr := ref.Parse(text); parseErr == nil {
		l.Target, ownTargets = r.String(), append(ownTargets, r.String())
		relatedTargets, err = l.readReference(ctx, r)
	}
	if err != nil {
		return err
	}
	if err := l.readRows(ctx, slices.Concat(ownTargets, l.listTagAnchors(), relatedTargets, l.listTagImages())); err != nil {
		return err
	}

	l.Found = l.Found || len(l.Tags) > 0
	for _, row := range l.Rows {
		target := row.Target.Target
		if slices.Contains(ownTargets, target) || l.Kind == weirtype.ExplainedRepository && slices.Contains(relatedTargets, target) {
			if l.Found = true; len(l.Tags) == 0 && l.rules.Sources[row.Source].Registry == "" {
				l.Target, l.Kind = target, weirtype.ExplainedExternal
			}
		}
	}
	if !l.Found {
		l.Kind = weirtype.ExplainedUnknown
	}
	l.addSkipNotes()
	l.addMissingScannerNotes()
	return nil
}

// readReference reads the tags of r, and returns the other targets that are related to it.
func (l *lookup) readReference(ctx context.Context, r ref.Ref) ([]string, error) {
	name := r.Name()
	if r.Digest() != "" {
		images, err := l.readDigest(ctx, r.Digest(), name, name, []string{name})
		return append([]string{name}, images...), err
	}
	if r.Tag() != "" {
		l.Kind = weirtype.ExplainedTag
		return []string{name}, l.readTagsOfRepository(ctx, name, r.Tag())
	}
	l.Kind = weirtype.ExplainedRepository
	if err := l.readTagsOfRepository(ctx, name, ""); err != nil {
		return nil, err
	}
	// The images of the included tags precede the repository's other digests.
	others, err := l.listTargetsInRanges(ctx, []string{name + ":", name + "@"}, []string{name + ";", name + "A"}, MaxTargets+1)
	return append(l.listTagImages(), others...), err
}

func (l *lookup) addNote(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(l.Notes, note) {
		l.Notes = append(l.Notes, note)
	}
}
