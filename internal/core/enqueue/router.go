package enqueue

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/queries"
)

type source = queries.WeirEnqueueSource

// router maps the text of a target to a source, a kind and a canonical target.
type router struct {
	sources []source
	// exclusions has an entry for each source with exclude_repositories.
	exclusions map[string]*regexp.Regexp
	loadedAt   time.Time
}

func loadRouter(ctx context.Context, db queries.DBTX) (*router, error) {
	sources, err := queries.New(db).ListEnqueueSources(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the sources: %w", err)
	}
	if len(sources) == 0 {
		return nil, weirtype.NewUnknownNameError(weirtype.ErrUnknownSource, "", nil)
	}
	exclusions := map[string]*regexp.Regexp{}
	for _, source := range sources {
		if source.ExcludePattern != "" {
			exclusions[source.Name] = regexp.MustCompile(source.ExcludePattern) // config.Parse has checked it
		}
	}
	return &router{sources: sources, exclusions: exclusions, loadedAt: time.Now()}, nil
}

func (r *router) isExcluded(sourceName, target string) bool {
	exclusion := r.exclusions[sourceName]
	return exclusion != nil && exclusion.MatchString(target)
}

// findSource returns the configured source with that name, or nil if name is empty.
func (r *router) findSource(name string) (*source, error) {
	if name == "" {
		return nil, nil
	}
	index := slices.IndexFunc(r.sources, func(s source) bool { return s.Name == name })
	if index < 0 {
		return nil, weirtype.NewUnknownNameError(weirtype.ErrUnknownSource, name, listNames(r.sources))
	}
	return &r.sources[index], nil
}

// routeTarget parses text as a target of source or, if that is nil, of the source
// that serves its registry.
func (r *router) routeTarget(source *source, text string) (queries.StagedTarget, error) {
	if isExternal(source) {
		target, err := ref.Opaque(text)
		return queries.StagedTarget{Source: source.Name, Kind: queue.KindDigest, Target: target}, err
	}
	parsed, err := ref.Parse(text)
	if err != nil {
		return queries.StagedTarget{}, err
	}
	if source == nil {
		if source, err = r.selectSource(parsed); err != nil {
			return queries.StagedTarget{}, err
		}
	} else if source.Registry != parsed.Registry() {
		return queries.StagedTarget{}, fmt.Errorf("%s is on %s, but the source %s serves %s", parsed, parsed.Registry(), source.Name, source.Registry)
	}
	kind := queue.KindAnchor
	if parsed.Digest() != "" {
		kind = queue.KindDigest
	}
	return queries.StagedTarget{Source: source.Name, Kind: kind, Target: parsed.String()}, nil
}

// rankSources returns the best source of target's registry, or nil: one that does not exclude
// it, then an enabled one, then one that lists the repository or its namespace, then Docker Hub search.
func (r *router) rankSources(target ref.Ref) (best *source, tied bool) {
	namespace, _, _ := strings.Cut(target.Repository(), "/")
	bestScore := -1
	for i := range r.sources {
		candidate := &r.sources[i]
		if candidate.Registry != target.Registry() {
			continue
		}
		score := 0
		switch {
		case candidate.Driver == config.DriverHubSearch:
			score = 1
		case slices.Contains(candidate.Queries, namespace) || slices.Contains(candidate.Queries, target.Repository()):
			score = 2
		}
		if candidate.Enabled {
			score += 3
		}
		if !r.isExcluded(candidate.Name, target.String()) {
			score += 6
		}
		if score >= bestScore {
			best, bestScore, tied = candidate, score, score == bestScore
		}
	}
	return best, tied
}

// selectSource returns the only best source of target.
func (r *router) selectSource(target ref.Ref) (*source, error) {
	best, tied := r.rankSources(target)
	switch {
	case best == nil:
		return nil, fmt.Errorf("no source serves %s, the registry of %s; add one to the config, or name an external source", target.Registry(), target)
	case tied:
		candidates := slices.DeleteFunc(slices.Clone(r.sources), func(s source) bool { return s.Registry != target.Registry() })
		return nil, fmt.Errorf("several sources serve %s; name one of %s", target, strings.Join(listNames(candidates), ", "))
	}
	return best, nil
}

func isExternal(source *source) bool { return source != nil && source.Driver == config.DriverExternal }

func listNames(sources []source) []string {
	names := make([]string, len(sources))
	for i, source := range sources {
		names[i] = source.Name
	}
	return names
}
