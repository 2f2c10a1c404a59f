package demo

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/queries"
)

// The backlog of a query that the demo's configuration does not list.
const (
	StaleQuery = "centos"
	StaleRows  = 40
)

func rejectRealDatabase(ctx context.Context, pool *pgxpool.Pool) error {
	if exists, err := queries.New(pool).ConfigVersionsExist(ctx); err != nil || !exists {
		return err
	}
	cfg, _, err := configstore.Current(ctx, pool)
	switch {
	case errors.Is(err, weirtype.ErrNotPublished):
		return nil
	case err != nil:
		return err
	case !isDemo(cfg):
		return errors.New("this database holds a real configuration, which the demo would replace; name an empty directory with --data-dir")
	}
	return nil
}

func isDemo(cfg *config.Config) bool {
	accounts := cfg.Sources[Source].Accounts
	return len(cfg.Sources) == 1 && len(accounts) == 1 && accounts[0].TokenEnv == tokenEnv
}

// seedStaleBacklog adds rows for a hold to select. It is idempotent.
func seedStaleBacklog(ctx context.Context, pool *pgxpool.Pool) error {
	if err := queries.New(pool).RecordQueryHistory(ctx, []string{StaleQuery}, Source); err != nil {
		return fmt.Errorf("retire the query %q: %w", StaleQuery, err)
	}
	if _, err := enqueue.New(pool).Enqueue(ctx, fakehub.Names("legacy", StaleRows), weirtype.EnqueueOptions{Source: Source, Query: StaleQuery}); err != nil {
		return fmt.Errorf("seed the stale backlog: %w", err)
	}
	return nil
}
