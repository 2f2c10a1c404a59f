// Package retention reports how long history is kept, how far it has been pruned and how
// much storage it takes. Package prune deletes it.
package retention

import (
	"context"
	"errors"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/queries"
)

// GetPeriod returns the configured retention, or 0 if it is off or no config is published.
func GetPeriod(ctx context.Context, db queries.DBTX) (time.Duration, error) {
	cfg, _, err := configstore.Current(ctx, db)
	if errors.Is(err, weirtype.ErrNotPublished) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return cfg.Retention, nil
}
