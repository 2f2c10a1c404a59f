package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/queries"
)

// maxIndexEntries bounds the entries read from an index that is not in the order of
// the results: those of basenames and of digests.
const maxIndexEntries = 500

// digestPrefix matches the start of a digest. Without an algorithm, it needs six digits.
var digestPrefix = regexp.MustCompile(`^(?:sha(?:256|512):[0-9a-f]+|[0-9a-f]{6,64})$`)

// Search returns one page of the targets, tags and digests that start with
// request.Text, which may omit the host and the namespace.
func Search(ctx context.Context, pool *pgxpool.Pool, request weirtype.SearchRequest, scope weirtype.Scope) (page weirtype.SearchPage, err error) {
	limit := cmp.Or(request.Limit, weirtype.MaxSearchLimit)
	if limit < 1 || limit > weirtype.MaxSearchLimit {
		return page, weirtype.Invalidf("limit must be between 1 and %d, got %d", weirtype.MaxSearchLimit, limit)
	}
	for _, text := range []string{request.Text, request.After} {
		if err := weirtype.CheckText("search text", text, ref.MaxTargetBytes); err != nil {
			return page, err
		}
	}
	rules, err := coverage.ReadRules(ctx, pool)
	if err != nil && !errors.Is(err, weirtype.ErrNotPublished) {
		return page, err
	}
	s := newSearcher(rules, scope)
	err = postgres.RunReadOnlyTx(ctx, pool, func(db *queries.Queries) error {
		s.db = db
		found, err := s.findByPrefix(ctx, request.Text, request.After, limit+1)
		if err != nil {
			return err
		}
		names := found.listNames()
		if len(names) > limit {
			names, page.Next = names[:limit], names[limit-1]
		}
		page.Hits, err = s.readHits(ctx, names, found)
		return err
	})
	if err != nil {
		return weirtype.SearchPage{}, fmt.Errorf("search the targets: %w", err)
	}
	return page, nil
}

func (s searcher) readHits(ctx context.Context, names []string, found matches) ([]weirtype.SearchHit, error) {
	var targets []string
	for _, name := range names {
		targets = append(targets, found[name]...)
	}
	rowsByTarget, err := s.readRowsByTarget(ctx, targets)
	hits := make([]weirtype.SearchHit, len(names))
	for i, name := range names {
		hits[i] = weirtype.SearchHit{Target: name, Rows: []weirtype.Target{}}
		for _, target := range found[name] {
			hits[i].Rows = append(hits[i].Rows, rowsByTarget[target]...)
		}
	}
	return hits, err
}

// matches maps each canonical name that was found to the targets of its rows.
type matches map[string][]string

func (m matches) add(name, target string) {
	if !slices.Contains(m[name], target) {
		m[name] = append(m[name], target)
	}
}

func (m matches) listNames() []string { return append([]string{}, slices.Sorted(maps.Keys(m))...) }

// partialReference is user input split into a reference's parts, in the case that the queue stores.
type partialReference struct{ name, tag, digest string }

func parsePartialReference(text string) partialReference {
	if parsed, err := ref.Parse(text); err == nil && strings.Contains(text, "://") {
		text = parsed.String()
	}
	if lower := strings.ToLower(text); strings.HasPrefix(lower, "sha256:") || strings.HasPrefix(lower, "sha512:") {
		return partialReference{digest: lower}
	}
	name, tag, digest := coverage.SplitReference(text)
	p := partialReference{name: strings.ToLower(name), tag: tag, digest: strings.ToLower(digest)}
	if p.digest != "" {
		p.tag = ""
	}
	return p
}

// trimEllipsis removes the end of a digest as the dashboard abbreviates it.
func trimEllipsis(text string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(text), "…"), "...")
}

// searcher finds canonical names through indexes.
type searcher struct {
	db    *queries.Queries
	rules coverage.Rules
	scope weirtype.Scope
}

func newSearcher(rules coverage.Rules, scope weirtype.Scope) searcher {
	scope.Sources = append([]string{}, scope.Sources...) // nil would be a NULL array
	return searcher{rules: rules.Restrict(scope), scope: scope}
}

func (s searcher) listTargetsInRanges(ctx context.Context, lows, highs []string, maxRows int32) ([]string, error) {
	return s.db.ListTargetsInRanges(ctx, queries.ListTargetsInRangesParams{Lows: lows, Highs: highs, MaxRows: maxRows, Sources: s.scope.Sources})
}

func (s searcher) listDigestsInRange(ctx context.Context, low, high string, maxRows int32) ([]queries.ListDigestsInRangeRow, error) {
	return s.db.ListDigestsInRange(ctx, queries.ListDigestsInRangeParams{Low: low, High: high, MaxRows: maxRows, Sources: s.scope.Sources})
}

// findByPrefix returns at least the first limit names after after that start with text.
func (s searcher) findByPrefix(ctx context.Context, text, after string, limit int) (matches, error) {
	text = trimEllipsis(text)
	p, found := parsePartialReference(text), matches{}
	if err := s.addTargets(ctx, found, text, after, limit); err != nil {
		return nil, err
	}
	if err := s.addDigests(ctx, found, p); err != nil {
		return nil, err
	}
	switch {
	case p.name == "" || p.digest != "":
	case p.tag != "":
		if err := s.addTags(ctx, found, p, after, limit); err != nil {
			return nil, err
		}
	default:
		basename := getBasename(p.name)
		repositories, err := s.db.ListRepositoriesByBasename(ctx, queries.ListRepositoriesByBasenameParams{
			Lows: []string{basename}, Highs: []string{basename + coverage.MaxRune}, Infix: "/" + p.name, MaxRows: maxIndexEntries, Sources: s.scope.Sources,
		})
		if err != nil {
			return nil, err
		}
		for _, repository := range repositories {
			found.add(repository, repository)
		}
	}
	maps.DeleteFunc(found, func(name string, _ []string) bool { return name <= after })
	return found, nil
}

func (s searcher) addTargets(ctx context.Context, found matches, text, after string, limit int) error {
	prefixes := slices.Concat(s.rules.ExpandName(text), s.rules.ExpandName(strings.ToLower(text)))
	if parsed, err := ref.Parse(text); err == nil {
		prefixes = append(prefixes, parsed.String())
	}
	var lows, highs []string
	for _, prefix := range slices.Compact(slices.Sorted(slices.Values(prefixes))) {
		// No target contains a NUL, so this is the first that can follow after.
		lows, highs = append(lows, max(prefix, after+"\x01")), append(highs, prefix+coverage.MaxRune)
	}
	targets, err := s.listTargetsInRanges(ctx, lows, highs, int32(limit))
	for _, target := range targets {
		found.add(target, target)
	}
	return err
}

// addDigests adds the digests that start with p.digest or, if p is only hex digits, with those.
func (s searcher) addDigests(ctx context.Context, found matches, p partialReference) error {
	if p.digest == "" && p.tag == "" {
		p = partialReference{digest: p.name}
	}
	if !digestPrefix.MatchString(p.digest) {
		return nil
	}
	if !strings.Contains(p.digest, ":") {
		p.digest = "sha256:" + p.digest
	}
	rows, err := s.listDigestsInRange(ctx, p.digest, p.digest+coverage.MaxRune, maxIndexEntries)
	for _, row := range rows {
		if p.name == "" || hasPathSuffix(row.Repository, p.name) {
			found.add(row.Repository+"@"+row.Digest, row.Repository+"@"+row.ImageDigest)
		}
	}
	return err
}

func (s searcher) addTags(ctx context.Context, found matches, p partialReference, after string, limit int) error {
	repositories, err := s.findRepositories(ctx, p.name)
	if err != nil {
		return err
	}
	// Repositories are read in order, so that a common name costs only one page of tags.
	slices.SortFunc(repositories, func(a, b string) int { return strings.Compare(a+":", b+":") })
	tags := matches{}
	for _, repository := range repositories {
		afterTag, isResumed := strings.CutPrefix(after, repository+":")
		if !isResumed {
			afterTag = ""
		}
		if len(tags) >= limit || !isResumed && repository+":" < after {
			continue
		}
		for _, prefix := range slices.Compact([]string{p.tag, strings.ToLower(p.tag)}) {
			rows, err := s.db.ListTagsInRange(ctx, queries.ListTagsInRangeParams{
				Repository: repository, Low: max(prefix, afterTag+"\x01"), High: prefix + coverage.MaxRune, MaxRows: int32(limit), Sources: s.scope.Sources,
			})
			if err != nil {
				return err
			}
			for _, row := range rows {
				tags.add(repository+":"+row.Tag, repository+"@"+row.ImageDigest)
				found.add(repository+":"+row.Tag, repository+"@"+row.ImageDigest)
			}
		}
	}
	return nil
}

// findRepositories returns the known repositories whose last path components are name.
func (s searcher) findRepositories(ctx context.Context, name string) ([]string, error) {
	basename := getBasename(name)
	repositories, err := s.db.ListRepositoriesByBasename(ctx, queries.ListRepositoriesByBasenameParams{
		Lows: []string{basename, basename + ":"}, Highs: []string{basename + "\x01", basename + ";"}, Infix: name, MaxRows: maxIndexEntries, Sources: s.scope.Sources,
	})
	repositories = slices.DeleteFunc(repositories, func(repository string) bool { return !hasPathSuffix(repository, name) })
	// A common basename can exceed maxIndexEntries, so the complete names are always candidates.
	for _, candidate := range s.rules.ExpandName(name) {
		if parsed, err := ref.Parse(candidate); err == nil {
			repositories = append(repositories, parsed.Name())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(repositories))), err
}

func getBasename(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

func hasPathSuffix(repository, name string) bool { return strings.HasSuffix("/"+repository, "/"+name) }
