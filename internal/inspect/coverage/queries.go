package coverage

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/queries"
)

// minOverdueMargin keeps a short interval from turning every delay into a gap.
const minOverdueMargin = time.Hour

// readQueryLines adds a line for each query in the scope that may have repositories
// which are not in the queue.
func (r *report) readQueryLines(ctx context.Context) error {
	params := queries.ListQueryListingsParams{AsOf: r.getAsOf()}
	for name, source := range r.Sources {
		for _, query := range source.Config.Queries {
			if cmp.Or(r.filter.Source, name) == name && cmp.Or(r.filter.Query, query) == query {
				params.Sources, params.Queries = append(params.Sources, name), append(params.Queries, query)
				params.PolicyHashes = append(params.PolicyHashes, source.Config.PolicyHash(query))
			}
		}
	}
	err := postgres.RunReadOnlyTx(ctx, r.pool, func(db *queries.Queries) error {
		rows, err := db.ListQueryListings(ctx, params)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if err := r.addQueryLines(ctx, db, row); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("read the coverage of the queries: %w", err)
	}
	return nil
}

func (r *report) addQueryLines(ctx context.Context, db *queries.Queries, row queries.ListQueryListingsRow) error {
	source := r.Sources[row.Source]
	pattern := getRepositoryPattern(source, row.Query)
	prefix, isPattern := cutLiteralPrefix(pattern)
	if source.Registry == "" || !r.scope.overlapsPrefix(prefix) {
		return nil
	}
	addLine := func(reason weirtype.GapReason, target, detail string) {
		r.leadingLines = append(r.leadingLines, weirtype.CoverageLine{
			Kind: weirtype.LineQuery, Source: row.Source, Query: row.Query, Target: target, ListedAt: row.ListedAt, Gap: &reason, Detail: detail,
		})
	}
	for _, name := range row.InvalidNames {
		addLine(weirtype.GapInvalidName, name, fmt.Sprintf(`it lists "%s", which is not a valid repository name`, name))
	}
	if reason, detail := r.classifyQuery(source, row); reason != "" {
		addLine(cmp.Or(source.GetStopReason(), reason), "", detail)
		return nil
	}
	if !isPattern || len(row.InvalidNames) > 0 {
		return nil // A repository that the query names has its own lines.
	}
	// Attribution cannot decide this: a repository that two queries find belongs to the first.
	found, err := db.HasRepositoryAnchor(ctx, queries.HasRepositoryAnchorParams{
		Source: source.Name, Low: prefix, High: prefix + MaxRune, Expression: "^" + compileGlob(pattern) + "$", AsOf: r.getAsOf(),
	})
	if err != nil || found {
		return err
	}
	excludedCount, err := r.countExcluded(ctx, db, scope{ranges: []keyRange{newPrefixRange(prefix)}, subjects: []string{"^" + compileGlob(pattern) + "\n"}})
	if err == nil && excludedCount == 0 {
		addLine(weirtype.GapNoMatch, "", "it was listed, and matches no repository")
	}
	return err
}

// getRepositoryPattern returns a glob that matches every repository that query can find.
func getRepositoryPattern(source Source, query string) string {
	switch source.Driver {
	case config.DriverRegistry:
		return source.Registry + "/" + query
	case config.DriverHubNamespace:
		return source.Registry + "/" + strings.ToLower(query) + "/*"
	}
	return source.Registry + "/**"
}

func (r *report) classifyQuery(source Source, row queries.ListQueryListingsRow) (weirtype.GapReason, string) {
	interval := source.Config.PassInterval * time.Duration(len(source.Config.Queries))
	listedAt, isRecovered := row.ListedAt, false
	if source.Driver == config.DriverHubSearch {
		// The request budget paces a search, so only its deep passes have a deadline.
		interval = max(interval, source.Config.DeepInterval)
		// Finished retries complete the pass that created them.
		isRecovered = !row.Failing && row.RetryCount == 0 && row.DeepAt != nil
	}
	if isRecovered && (listedAt == nil || row.DeepAt.After(*listedAt)) {
		listedAt = row.DeepAt
	}
	switch {
	case row.Category != "" && !isRecovered:
		return weirtype.GapListingFailed, "its last pass ended in " + describeFailure(row.Category, row.HttpStatus)
	case row.RetryCount > 0:
		return weirtype.GapListingFailed, "some of its pages wait in `weir retries`"
	case listedAt == nil:
		return weirtype.GapNotListed, "no complete pass is recorded"
	case r.Now.Sub(*listedAt) > interval+max(interval, minOverdueMargin):
		return weirtype.GapListingOverdue, "its repositories were last listed " + r.formatTime(*listedAt)
	}
	return "", ""
}
