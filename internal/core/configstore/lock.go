package configstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// Lock takes the per-source lock until tx ends, and returns the source as it then
// is. The source's policy, queries and pause cannot change meanwhile. A source
// removed from the configuration is returned with Configured false. A caller
// must lock several sources in name order.
func Lock(ctx context.Context, tx pgx.Tx, source string) (queries.WeirSource, error) {
	row, err := queries.New(tx).LockSource(ctx, source)
	if errors.Is(err, pgx.ErrNoRows) {
		return row, fmt.Errorf("%w %q", weirtype.ErrUnknownSource, source)
	}
	if err != nil {
		return row, fmt.Errorf("lock source %q: %w", source, err)
	}
	return row, nil
}
