package discovery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/queries"
)

// minDispatchLease is the minimum time that a dispatched task has to reach a worker.
const minDispatchLease = 5 * time.Second

// Tick releases expired leases, then dispatches each source's due pass and due
// retries. It skips a source whose lock is held.
func (c *Crawler) Tick(ctx context.Context) error {
	if err := ExpireLeases(ctx, c.pool, ""); err != nil {
		return err
	}
	cfg, err := c.configs.Get(ctx)
	if errors.Is(err, weirtype.ErrNotPublished) {
		return nil
	} else if err != nil {
		return err
	}
	names, passIntervals := ListRotatingSources(cfg)
	due, err := queries.New(c.pool).ListDueDiscovery(ctx, names, passIntervals)
	if err != nil {
		return fmt.Errorf("find due passes and retries: %w", err)
	}
	for _, name := range due {
		source := cfg.Sources[name]
		_, dispatchErr := c.dispatch(ctx, source, source.Retry.PerTick)
		err = errors.Join(err, dispatchErr)
	}
	return err
}

// DispatchPass dispatches the source's next pass if it is due, and reports whether it did.
func (c *Crawler) DispatchPass(ctx context.Context, name string) (bool, error) {
	cfg, err := c.configs.Get(ctx)
	if err != nil || !hasRotation(cfg.Sources[name]) {
		return false, err
	}
	tasks, err := c.dispatch(ctx, cfg.Sources[name], 0)
	return len(tasks.Passes) > 0, err
}

// dispatch leases the source's due work and dispatches it, under the source's lock.
// While no live node has credentials, the cursor and the backlog stay unchanged.
func (c *Crawler) dispatch(ctx context.Context, source config.Source, maxRetries int) (tasks Tasks, err error) {
	if c.drivers.CheckCredentials(source) != nil {
		if found, err := c.otherNodeHasCredentials(ctx, source.Name); !found {
			return Tasks{}, err
		}
	}
	err = pgx.BeginFunc(ctx, c.pool, func(tx pgx.Tx) (err error) {
		q := queries.New(tx)
		if lockedCount, err := q.TryLockRunningSource(ctx, source.Name); err != nil || lockedCount == 0 {
			return err
		}
		if tasks, err = leaseDueWork(ctx, q, source, maxRetries); err != nil {
			return err
		}
		return c.dispatcher.DispatchTx(ctx, tx, tasks)
	})
	if err != nil {
		return Tasks{}, fmt.Errorf("dispatch the discovery of %s: %w", source.Name, err)
	}
	return tasks, nil
}

func leaseDueWork(ctx context.Context, q *queries.Queries, source config.Source, maxRetries int) (tasks Tasks, err error) {
	duration := max(source.Retry.Lease, minDispatchLease)
	switch pass, err := q.LeasePass(ctx, source.Name, duration, source.PassInterval); {
	case err == nil:
		tasks.Passes = []PassTask{{Source: source.Name, Query: pass.Query, Token: pass.Token}}
	case !errors.Is(err, pgx.ErrNoRows):
		return tasks, err
	}

	retries, err := q.LeaseRetries(ctx, duration, source.Name, int32(maxRetries))
	for _, r := range retries {
		task := RetryTask{RetryID: r.ID, Source: source.Name, Query: r.Query, Token: r.Token}
		if r.OnePage {
			tasks.PageRetries = append(tasks.PageRetries, task)
		} else {
			tasks.RangeRetries = append(tasks.RangeRetries, task)
		}
	}
	return tasks, err
}
