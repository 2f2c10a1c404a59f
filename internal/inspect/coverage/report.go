package coverage

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/queries"
)

// report is a validated filter, with the rules and the scope that it applies to.
type report struct {
	Rules
	pool   *pgxpool.Pool
	filter weirtype.CoverageFilter
	// sources are the names to report. None means all.
	sources    []string
	scanners   []string
	exceptions []exception
	// startedAt is the database's time. Rules.Now is the filter's AsOf, if it has one.
	startedAt time.Time
	scope     scope
	// leadingLines are the query, workload, cluster and "nothing" lines, which sort before every page.
	leadingLines []weirtype.CoverageLine
}

func startReport(ctx context.Context, pool *pgxpool.Pool, filter weirtype.CoverageFilter, access weirtype.Scope) (*report, error) {
	if err := filter.Validate(); err != nil {
		return nil, err
	}
	if err := ref.CheckQuery(filter.Query); filter.Query != "" && err != nil {
		return nil, weirtype.Invalidf("%v", err)
	}
	rules, err := ReadRules(ctx, pool)
	if err != nil {
		return nil, err
	}
	r := &report{pool: pool, filter: filter, startedAt: rules.Now, sources: append([]string{}, access.Sources...)}
	if !filter.AsOf.IsZero() {
		if err := rules.rewind(ctx, queries.New(pool), filter.AsOf); err != nil {
			return nil, err
		}
	}
	r.Rules = rules.Restrict(access)
	if r.scanners = r.Scanners; filter.Scanner != "" {
		r.scanners = []string{filter.Scanner}
	}
	if filter.Source != "" {
		r.sources = []string{filter.Source}
	}
	if r.exceptions, err = compileExceptions(r.Rules); err != nil {
		return nil, err
	}
	switch {
	case filter.IsDeployed():
		err = r.selectDeployed(ctx)
	case len(filter.References) > 0:
		err = r.selectReferences(ctx)
	default:
		err = r.selectAll(ctx)
	}
	if err != nil {
		return nil, err
	}

	r.leadingLines = slices.DeleteFunc(r.leadingLines, func(line weirtype.CoverageLine) bool {
		return len(filter.Gaps) > 0 && !slices.Contains(filter.Gaps, *line.Gap)
	})
	for i := range r.leadingLines {
		r.applyAllowances(&r.leadingLines[i])
	}
	return r, nil
}

// getAsOf returns the statements' parameter as_of, which is nil for the present.
func (r *report) getAsOf() *time.Time { return getOptionalTime(r.filter.AsOf) }

// selectReferences sets the scope to the filter's references.
func (r *report) selectReferences(ctx context.Context) error {
	scopes := make([]scope, len(r.filter.References))
	for i, reference := range r.filter.References {
		var err error
		if scopes[i], err = parseReference(r.Rules, reference); err != nil {
			return err
		}
		r.scope.add(scopes[i])
	}
	if err := r.readQueryLines(ctx); err != nil {
		return err
	}
	for i, reference := range r.filter.References {
		if found, err := r.hasLines(ctx, scopes[i]); err != nil {
			return err
		} else if !found && slices.Index(r.filter.References, reference) == i {
			r.addEmptyLine(strings.TrimSpace(reference))
		}
	}
	return nil
}

// selectAll sets the scope to every key, or to those of the filter's query.
func (r *report) selectAll(ctx context.Context) error {
	r.scope = scope{ranges: []keyRange{newPrefixRange("")}, prefixes: []string{""}}
	if err := r.readQueryLines(ctx); err != nil {
		return err
	}
	if r.filter.Query != "" {
		if err := postgres.RunReadOnlyTx(ctx, r.pool, func(db *queries.Queries) error { return r.readQueryRanges(ctx, db) }); err != nil {
			return err
		}
	}
	if len(r.leadingLines) > 0 {
		return nil
	}
	if found, err := r.hasLines(ctx, r.scope); err != nil || found {
		return err
	}
	// Rows can be attributed to a query that is not configured, so only an empty report shows that it is unknown.
	isKnownQuery := r.filter.Query == ""
	for name, source := range r.Sources {
		isKnownQuery = isKnownQuery || (r.filter.Source == "" || r.filter.Source == name) && slices.Contains(source.Config.Queries, r.filter.Query)
	}
	if !isKnownQuery {
		return weirtype.Invalidf("the query %q is not configured, and no current row is attributed to it", r.filter.Query)
	}
	r.addEmptyLine("")
	return nil
}

func (r *report) readQueryRanges(ctx context.Context, db *queries.Queries) error {
	keys, err := db.ListKeysOfQuery(ctx, r.filter.Query, r.filter.Source)
	ranges := make([]keyRange, len(keys))
	for i, key := range keys {
		if repository, isRepository := strings.CutSuffix(key, "@"); isRepository {
			ranges[i] = newRepositoryRange(repository)
		} else {
			ranges[i] = newTargetRange(key)
		}
	}
	r.scope.ranges = mergeRanges(ranges)
	return err
}

// hasLines reports whether s has a line, regardless of the filter's gap reasons.
func (r *report) hasLines(ctx context.Context, s scope) (bool, error) {
	for page, err := range r.listPages(ctx, s, probePageSize) {
		if err != nil {
			return false, err
		}
		page.Gaps = []string{}
		if counts, err := r.countPage(ctx, page); err != nil || len(counts) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}

func (r *report) addEmptyLine(reference string) {
	r.leadingLines = append(r.leadingLines, weirtype.CoverageLine{
		Kind: weirtype.LineNothing, Source: r.filter.Source, Query: r.filter.Query, Scanner: r.filter.Scanner, Target: reference,
		Gap: new(weirtype.GapEmpty), Detail: "no image or target matches",
	})
}
