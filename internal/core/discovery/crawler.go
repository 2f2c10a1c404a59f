package discovery

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// PassTask identifies a leased pass.
type PassTask struct {
	Source string `json:"source"`
	Query  string `json:"query"`
	Token  string `json:"token"`
}

// RetryTask identifies a leased row of the retry backlog.
type RetryTask struct {
	RetryID int64  `json:"retry_id,string"`
	Source  string `json:"source"`
	Query   string `json:"query"`
	Token   string `json:"token"`
}

// Tasks is the work that one transaction has leased.
type Tasks struct {
	Passes       []PassTask
	PageRetries  []RetryTask
	RangeRetries []RetryTask
}

// Dispatcher delivers each task to [Crawler.RunPass] or [Crawler.RunRetry] on any
// node, once tx has committed. It may lose or duplicate a task.
type Dispatcher interface {
	DispatchTx(ctx context.Context, tx pgx.Tx, tasks Tasks) error
}

// CompleteJob marks a task's job completed, in the transaction that ends its work.
type CompleteJob = func(context.Context, pgx.Tx) error

// Crawler dispatches and runs passes and retries on one node. It is safe for concurrent use.
type Crawler struct {
	pool       *pgxpool.Pool
	configs    *configstore.Cache
	drivers    provider.Factory
	dispatcher Dispatcher
	owner      string
	log        *slog.Logger
}

// NewCrawler returns a Crawler. owner is the node's id, which its leases carry.
func NewCrawler(pool *pgxpool.Pool, drivers provider.Factory, dispatcher Dispatcher, owner string, log *slog.Logger) *Crawler {
	return &Crawler{pool: pool, configs: configstore.NewCache(pool), drivers: drivers, dispatcher: dispatcher, owner: owner, log: log}
}

func (c *Crawler) otherNodeHasCredentials(ctx context.Context, source string) (bool, error) {
	found, err := queries.New(c.pool).OtherNodeHasCredentials(ctx, c.owner, configstore.NodeTimeout, source)
	if err != nil {
		return false, fmt.Errorf("find a node with credentials for source %s: %w", source, err)
	}
	return found, nil
}
