// Package resolver turns anchors, which name a repository, a tag or a digest, into the
// digests that scanners claim, and records what each tag points at.
//
//	due ── dispatch ──► leased, with a Task ── Resolve ─┬─► done
//	 ▲                                                  ├─► deferred: provider failure
//	 └── released: cooldown, shutdown, pause, yield ◄───┴─► failed: invalid, or missing
//
// The anchor's lease is authoritative, not the task: every write first checks the lease
// token. A listing spans as many attempts as it needs, and each write stores its
// checkpoint. Errors and logs identify an anchor by row id and a cause by category.
package resolver

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// Task identifies one leased anchor. It is a job's arguments, so it holds no target.
type Task struct {
	AnchorID int64  `json:"anchor_id,string"`
	Source   string `json:"source"`
	Token    string `json:"token"`
}

// Dispatcher delivers each task to [Resolver.Resolve] on some node, once tx commits.
type Dispatcher interface {
	DispatchTx(ctx context.Context, tx pgx.Tx, tasks []Task) error
}

// Resolver dispatches and resolves anchors on one node. It is safe for concurrent use.
type Resolver struct {
	pool       *pgxpool.Pool
	configs    *configstore.Cache
	drivers    provider.Factory
	dispatcher Dispatcher
	owner      string
	log        *slog.Logger

	// dispatchRequests wakes Run.
	dispatchRequests chan struct{}
	lastConfig       atomic.Pointer[versionedConfig]
	// pausedUntil maps a source to the time.Time before which this node dispatches none of its anchors.
	pausedUntil sync.Map
	// settingsHashes maps a source to its last result of hashSettings.
	settingsHashes sync.Map
}

type versionedConfig struct {
	version int64
	config  *config.Config
}

// New returns a Resolver whose leases carry the name owner.
func New(pool *pgxpool.Pool, drivers provider.Factory, dispatcher Dispatcher, owner string, log *slog.Logger) *Resolver {
	return &Resolver{
		pool: pool, configs: configstore.NewCache(pool), drivers: drivers, dispatcher: dispatcher, owner: owner, log: log,
		dispatchRequests: make(chan struct{}, 1),
	}
}

// getConfig returns the published config, without a query if version was read before.
func (r *Resolver) getConfig(ctx context.Context, version int64) (*config.Config, error) {
	if last := r.lastConfig.Load(); last != nil && last.version == version {
		return last.config, nil
	}
	cfg, err := r.configs.Get(ctx)
	if err == nil {
		r.lastConfig.Store(&versionedConfig{version, cfg})
	}
	return cfg, err
}

// CompactSkipCounts keeps the cost of counting skipped tags constant.
func (r *Resolver) CompactSkipCounts(ctx context.Context) error {
	if err := queries.New(r.pool).CompactSkipCounts(ctx); err != nil {
		return fmt.Errorf("compact skip counts: %w", err)
	}
	return nil
}
