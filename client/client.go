// Package client is Weir's Go library. It enqueues targets, also inside your own
// pgx transaction, and runs scanners:
//
//	c, err := client.Connect(ctx, databaseURL)
//	...
//	defer c.Close()
//	err = c.Work(ctx, func(ctx context.Context, job *client.Job) (any, error) {
//		return scan(ctx, job.Target)
//	})
//
// The database must have been set up by `weir serve` or `weir config apply`.
// [Dial] returns a Client that uses HTTP and a token instead of a database URL.
package client

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/schema"
)

// InvalidError describes why a request was rejected. The request changed nothing,
// and the error is permanent: do not retry it.
type InvalidError = weirtype.InvalidError

// ErrLeaseLost means that a lease has ended or has another holder. It is the
// context.Cause of a handler that is cancelled for that reason.
var ErrLeaseLost = weirtype.ErrLeaseLost

// Client calls one Weir installation. It is safe for concurrent use.
type Client struct {
	backend service.Backend
	// ownedPool is the pool that Connect opened, or nil.
	ownedPool *pgxpool.Pool
}

// Option configures a client on the database. [github.com/weirq/weir/client/s3store.Enable] returns one.
type Option func(*service.Options)

// Connect opens a pool on Weir's database, and checks that the schema version matches this release.
func Connect(ctx context.Context, databaseURL string, options ...Option) (*Client, error) {
	pool, err := postgres.Open(ctx, databaseURL, postgres.PrepareSessions)
	if err != nil {
		return nil, err
	}
	if err := schema.Check(ctx, pool); err != nil {
		pool.Close()
		return nil, err
	}
	c := New(pool, options...)
	c.ownedPool = pool
	return c, nil
}

// New returns a Client on pool, which the caller must close. A client that waits for
// work removes one connection from pool for LISTEN.
func New(pool *pgxpool.Pool, options ...Option) *Client {
	serviceOptions := service.Options{Direct: true}
	for _, option := range options {
		option(&serviceOptions)
	}
	return &Client{backend: service.New(pool, serviceOptions)}
}

// Close closes the connections that the client opened. It does not close a pool passed to [New].
func (c *Client) Close() {
	c.backend.Close()
	if c.ownedPool != nil {
		postgres.Close(c.ownedPool)
	}
}
