package coverage

import (
	"context"
	"fmt"
	"strings"

	"github.com/weirq/weir/queries"
)

// countExcluded returns how many known repositories in s match their source's exclude_repositories.
func (r *report) countExcluded(ctx context.Context, db *queries.Queries, s scope) (int64, error) {
	params := queries.CountExcludedRepositoriesParams{Sources: r.sources, Expression: strings.Join(s.subjects, "|")}
	params.Lows, params.Highs = getBounds(s.ranges)
	count, err := db.CountExcludedRepositories(ctx, params)
	if err != nil {
		return 0, fmt.Errorf("count the excluded repositories: %w", err)
	}
	return count, nil
}
