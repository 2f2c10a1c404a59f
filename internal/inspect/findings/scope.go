package findings

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/queries"
)

// beginSearch plans each statement for its parameters, and keeps the hash tables of the gap count in memory.
const beginSearch = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off; SET LOCAL work_mem = '32MB'; SET LOCAL random_page_cost = 1.1`

// imageKey identifies an image.
type imageKey struct{ target, source string }

// scope is the images and scanners that a search reads.
type scope struct {
	sources, externalSources, scanners []string
	repositories                       coverage.RepositoryPattern
	// images, unless nil, are the images that a reference names. They replace repositories.
	images []imageKey
	// deployedTargets, unless nil, are the running images, and deployedSources their sources.
	deployedTargets, deployedSources []string
}

// runInSnapshot calls read with a search of the images that filter selects and allowed permits.
func runInSnapshot(ctx context.Context, pool *pgxpool.Pool, allowed weirtype.Scope, filter weirtype.ImageFilter, read func(*search) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: beginSearch}, func(tx pgx.Tx) error {
		rules, err := coverage.ReadRules(ctx, tx)
		if err != nil {
			return err
		}
		s := &search{db: queries.New(tx), rules: rules, scope: newScope(rules, allowed, filter)}
		switch {
		case filter.Reference != "" && filter.Repository != "":
			err = weirtype.Invalidf("a reference and a repository pattern cannot both be set")
		case filter.Reference != "":
			err = s.selectReference(ctx, filter.Reference)
		case filter.Repository != "":
			err = s.selectRepositories(ctx, filter.Repository)
		}
		if err == nil && (filter.Deployed || filter.Cluster != "") {
			err = s.selectDeployed(ctx, filter.Cluster, filter.Source == "" && len(allowed.Sources) == 0)
		}
		if err != nil {
			return err
		}
		return read(s)
	})
}

func newScope(rules coverage.Rules, allowed weirtype.Scope, filter weirtype.ImageFilter) scope {
	isSelected := func(name, selected string, allowedNames []string) bool {
		return cmp.Or(selected, name) == name && (len(allowedNames) == 0 || slices.Contains(allowedNames, name))
	}
	s := scope{sources: []string{}, externalSources: []string{}, scanners: []string{}, repositories: coverage.RepositoryPattern{High: coverage.MaxRune}}
	for name, source := range rules.Sources {
		if isSelected(name, filter.Source, allowed.Sources) {
			if s.sources = append(s.sources, name); source.Registry == "" {
				s.externalSources = append(s.externalSources, name)
			}
		}
	}
	scanners := rules.Scanners
	if filter.Scanner != "" { // which the config may no longer list
		scanners = []string{filter.Scanner}
	}
	for _, name := range scanners {
		if isSelected(name, filter.Scanner, allowed.Scanners) {
			s.scanners = append(s.scanners, name)
		}
	}
	return s
}

// expandName returns the repositories that name can mean.
func (s *search) expandName(name string) []string {
	names := s.rules.ExpandName(name)
	if parsed, err := ref.Parse(name); err == nil && parsed.Registry() == ref.DockerHub && !slices.Contains(names, parsed.Name()) {
		names = append(names, parsed.Name())
	}
	return names
}

// selectRepositories fails if pattern matches nothing, so that a typo does not read as no findings.
func (s *search) selectRepositories(ctx context.Context, pattern string) error {
	pattern, err := parseSearchText("repository", pattern)
	if err != nil {
		return err
	}
	if s.repositories, err = coverage.CompileRepositoryPattern(s.expandName(pattern)); err != nil {
		return err
	}
	hasImages, err := s.db.HasImagesInScope(ctx, queries.HasImagesInScopeParams{
		Low: s.repositories.Low, High: s.repositories.High, Pattern: s.repositories.Expression, Sources: s.sources, ExternalSources: s.externalSources,
	})
	if err != nil {
		return fmt.Errorf("look up the repositories: %w", err)
	}
	if !hasImages {
		return weirtype.Invalidf("no current image is in a repository that matches %.200q", pattern)
	}
	return nil
}

func (s *search) selectReference(ctx context.Context, reference string) (err error) {
	if s.images, err = s.findReferencedImages(ctx, reference); err != nil || s.images != nil {
		return err
	}
	if _, tag, digest := coverage.SplitReference(reference); tag != "" || digest != "" {
		return newUnknownImageError(reference)
	}
	return s.selectRepositories(ctx, reference)
}

// findReferencedImages returns the images of a tag, a digest or an external target, or nil.
func (s *search) findReferencedImages(ctx context.Context, reference string) (images []imageKey, err error) {
	if reference, err = ref.Opaque(reference); err != nil {
		return nil, weirtype.Invalidf("invalid reference: %v", err)
	}
	name, tag, digest := coverage.SplitReference(reference)
	params := queries.ListReferencedImagesParams{
		Repositories: s.expandName(name), Tag: tag, Digest: digest, Reference: reference, Sources: s.sources, ExternalSources: s.externalSources,
	}
	for _, repository := range params.Repositories {
		params.Targets = append(params.Targets, repository+"@"+digest)
	}
	rows, err := s.db.ListReferencedImages(ctx, params)
	if err != nil {
		return nil, fmt.Errorf("look up the reference: %w", err)
	}
	for _, row := range rows {
		images = append(images, imageKey{row.Target, row.Source})
	}
	return images, nil
}

// selectDeployed narrows the scope to running images, and fails if there are none.
func (s *search) selectDeployed(ctx context.Context, cluster string, includeSourceless bool) error {
	sources := s.sources
	if includeSourceless {
		sources = append([]string{""}, sources...)
	}
	rows, err := s.db.ListDeployedImages(ctx, cluster, s.repositories.Expression, sources)
	if err != nil {
		return fmt.Errorf("list the deployed images: %w", err)
	}
	for _, row := range rows {
		s.deployedTargets, s.deployedSources = append(s.deployedTargets, row.Target), append(s.deployedSources, row.Source)
	}
	s.images = slices.DeleteFunc(s.images, func(key imageKey) bool { return !slices.Contains(s.deployedTargets, key.target) })
	if len(rows) == 0 || s.images != nil && len(s.images) == 0 {
		return weirtype.Invalidf("no selected image is deployed; `weir workloads list` shows what the clusters have reported")
	}
	return nil
}

func newUnknownImageError(reference string) error {
	return weirtype.Invalidf("no image matches %.200q; expected a current tag, a known digest or an external source's target", reference)
}
