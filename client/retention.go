package client

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

type (
	// PruneRequest selects the history to delete.
	PruneRequest = weirtype.PruneRequest
	// PruneResult counts what a prune deleted.
	PruneResult = weirtype.PruneResult
	// Storage is the size and growth of an installation.
	Storage = weirtype.Storage
)

// Prune deletes the results, reports, and tag and pin history that had stopped being
// current at the horizon. It commits in batches, so it is safe to repeat after an error.
func (c *Client) Prune(ctx context.Context, request PruneRequest) (PruneResult, error) {
	return c.backend.Prune(ctx, request)
}

// GetStorage returns the size and growth of the stored data.
func (c *Client) GetStorage(ctx context.Context) (Storage, error) { return c.backend.GetStorage(ctx) }
