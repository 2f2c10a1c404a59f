package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/queries"
)

// The classes of a row's query, besides the reasons to skip the row.
const (
	classRetired    = "retired"
	classConfigured = "configured"
)

// queryPolicy is a snapshot of a source's canonical policy.
type queryPolicy struct {
	queries.SourcePolicyRow
	// classes has every query that a config has listed for the source's current platform.
	classes map[string]string
}

func readPolicy(ctx context.Context, db queries.DBTX, source string) (queryPolicy, error) {
	row, err := queries.New(db).SourcePolicy(ctx, source)
	if errors.Is(err, pgx.ErrNoRows) {
		return queryPolicy{}, fmt.Errorf("%w %q", weirtype.ErrUnknownSource, source)
	} else if err != nil {
		return queryPolicy{}, fmt.Errorf("read the policy of source %q: %w", source, err)
	}
	policy := queryPolicy{SourcePolicyRow: row, classes: map[string]string{}}
	for _, query := range row.Queries {
		policy.classes[query] = classConfigured
	}
	for _, query := range row.RetiredQueries {
		policy.classes[query] = classRetired
	}
	return policy, nil
}

// classifyQuery returns classRetired, classConfigured, or the reason to skip the row.
func (p queryPolicy) classifyQuery(platform string, query *string) string {
	switch {
	case query == nil:
		return weirtype.PlanSkipNull
	case strings.TrimSpace(*query) == "":
		return weirtype.PlanSkipBlank
	case strings.HasPrefix(*query, ref.OperationalPrefix):
		return weirtype.PlanSkipOperational
	case !p.Configured:
		return weirtype.PlanSkipUnknownSource
	case platform != p.Platform:
		return weirtype.PlanSkipUnknownPlatform
	}
	return cmp.Or(p.classes[*query], weirtype.PlanSkipNonRotation)
}
