package discovery

import (
	"context"
	"fmt"

	"github.com/weirq/weir/queries"
)

// ExpireLeases releases the expired pass and retry leases of a source, or of all if
// source is empty. Their work is due again immediately.
func ExpireLeases(ctx context.Context, db queries.DBTX, source string) error {
	if err := queries.New(db).ExpireDiscoveryLeases(ctx, source); err != nil {
		return fmt.Errorf("expire pass and retry leases: %w", err)
	}
	return nil
}
