package client

import (
	"context"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/service"
)

// EnqueueOptions applies to every target of one enqueue.
type EnqueueOptions = weirtype.EnqueueOptions

// ImportOptions configures how [Client.ImportTargets] parses and enqueues a list.
type ImportOptions = weirtype.ImportOptions

// Enqueued counts the rows that an enqueue created, found or raised.
type Enqueued = weirtype.Enqueued

// UnpinRequest names the digests for [Client.Unpin].
type UnpinRequest = weirtype.UnpinRequest

// Unpinned is the result of [Client.Unpin].
type Unpinned = weirtype.Unpinned

// Enqueue adds targets atomically: on an error, it adds none. A target is a repository
// ("nginx"), a tag ("nginx:1.27"), a digest ("nginx@sha256:…") or, for an external
// source, any text. A digest is pinned until [Client.Unpin]. It is idempotent: a
// known tag is resolved again, and waiting rows are raised to options.Priority.
func (c *Client) Enqueue(ctx context.Context, targets []string, options EnqueueOptions) (Enqueued, error) {
	return c.backend.Enqueue(ctx, targets, options)
}

// EnqueueTx is Enqueue inside your transaction on Weir's database: the targets
// exist only if it commits. An [InvalidError] leaves tx usable. A client from
// [Dial] rejects it, since no transaction spans HTTP.
//
// If tx has a role of its own, the owner of Weir's schema must run this once:
//
//	SELECT weir.grant_enqueue('myapp');
func (c *Client) EnqueueTx(ctx context.Context, tx pgx.Tx, targets []string, options EnqueueOptions) (Enqueued, error) {
	db, ok := c.backend.(*service.Service)
	if !ok {
		return Enqueued{}, weirtype.Invalidf("EnqueueTx needs a client on the database, from Connect or New; over HTTP, use Enqueue")
	}
	return db.EnqueueTx(ctx, tx, targets, options)
}

// ImportTargets is Enqueue for a list in the format of `weir enqueue --file`, in
// constant memory. An invalid line is reported by its number, and nothing is added.
func (c *Client) ImportTargets(ctx context.Context, list io.Reader, options ImportOptions) (Enqueued, error) {
	return c.backend.ImportTargets(ctx, list, options)
}

// Unpin ends the pins that Enqueue created. A digest then leaves coverage and rescans
// unless a tag or another pin refers to it. It is idempotent.
func (c *Client) Unpin(ctx context.Context, request UnpinRequest) (Unpinned, error) {
	return c.backend.Unpin(ctx, request)
}
