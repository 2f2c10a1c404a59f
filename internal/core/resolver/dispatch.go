package resolver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/budget"
	"github.com/weirq/weir/queries"
)

const (
	// notifyChannel is notified when anchors are enqueued.
	notifyChannel = "weir_anchors"
	// minDispatchInterval lets one transaction replace several finished tasks.
	minDispatchInterval = 5 * time.Millisecond
	// dispatchTimeout keeps an unresponsive connection from stopping Run.
	dispatchTimeout = 5 * time.Minute
	// maxBudgetWait bounds the request budget that leased anchors may be queued for.
	maxBudgetWait = 5 * time.Second
)

// Run dispatches anchors until ctx ends: when one is enqueued, when an attempt on this
// node ends, and every pollInterval. Every node runs it, so a source is resolved as long
// as one node has its credentials.
func (r *Resolver) Run(ctx context.Context, pollInterval time.Duration) {
	var listener sync.WaitGroup
	defer listener.Wait()
	listener.Go(func() { postgres.Listen(ctx, r.pool, notifyChannel, r.requestDispatch) })

	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var lastErr error
	for err := r.Poll(ctx); ctx.Err() == nil; {
		if err != nil && lastErr == nil {
			r.log.WarnContext(ctx, "anchor dispatch failed", "category", provider.Redact(err))
		}
		lastErr = err
		time.Sleep(minDispatchInterval)
		select {
		case <-ctx.Done():
		case <-ticker.C:
			err = r.Poll(ctx)
		case <-r.dispatchRequests:
			err = r.dispatchAllSources(ctx)
		}
	}
}

func (r *Resolver) requestDispatch() {
	select {
	case r.dispatchRequests <- struct{}{}:
	default:
	}
}

// Poll makes the anchors due that failed under other settings or credentials, and
// dispatches the due anchors of every source.
func (r *Resolver) Poll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dispatchTimeout)
	defer cancel()
	return errors.Join(r.retryAfterSettingsChange(ctx), r.dispatchAllSources(ctx))
}

func (r *Resolver) dispatchAllSources(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dispatchTimeout)
	defer cancel()
	sources, err := queries.New(r.pool).ListSourcesWithDueAnchors(ctx)
	if err != nil {
		return fmt.Errorf("list sources with due anchors: %w", err)
	}
	for _, source := range sources {
		_, dispatchErr := r.DispatchAnchors(ctx, source)
		err = errors.Join(err, dispatchErr)
	}
	return err
}

// DispatchAnchors leases due anchors of a source and dispatches their tasks in one
// transaction, and returns their count. At most resolver.concurrency are leased across
// all nodes, and none during a cooldown or without credentials.
func (r *Resolver) DispatchAnchors(ctx context.Context, sourceName string) (int, error) {
	cfg, err := r.configs.Get(ctx)
	if err != nil {
		return 0, err
	}
	source := cfg.Sources[sourceName]
	if source.RegistryHost() == "" || r.isPaused(sourceName) || r.drivers.CheckCredentials(source) != nil {
		return 0, nil
	}
	perMinute, err := r.getRequestRate(ctx, cfg, sourceName)
	if err != nil || perMinute == 0 {
		return 0, err
	}

	var tasks []Task
	err = pgx.BeginFunc(ctx, r.pool, func(tx pgx.Tx) error {
		db := queries.New(tx)
		if err := db.LockAnchorDispatch(ctx, sourceName); err != nil {
			return err
		}
		leasedCount, err := db.CountLeasedAnchors(ctx, sourceName)
		if err != nil {
			return err
		}
		claims, err := queue.LeaseAnchors(ctx, tx, sourceName, r.owner, getLeaseLimit(source, perMinute)-int(leasedCount), source.Retry.Lease)
		if err != nil || len(claims) == 0 {
			return err
		}
		for _, claim := range claims {
			tasks = append(tasks, Task{AnchorID: claim.ID, Source: sourceName, Token: claim.Token})
		}
		return r.dispatcher.DispatchTx(ctx, tx, tasks)
	})
	if err != nil {
		return 0, fmt.Errorf("dispatch anchors of source %s: %w", sourceName, provider.Redact(err))
	}
	return len(tasks), nil
}

// getRequestRate returns the source's effective requests per minute, or 0 during a cooldown.
func (r *Resolver) getRequestRate(ctx context.Context, cfg *config.Config, sourceName string) (int, error) {
	budgets, err := budget.Read(ctx, r.pool)
	if err != nil {
		return 0, err
	}
	perMinute := budget.PerMinute(cfg, sourceName)
	for _, status := range budgets {
		switch {
		case status.Host != budget.Host(cfg.Sources[sourceName]):
		case status.CooldownUntil != nil:
			return 0, nil
		case status.PerMinute < status.Configured:
			perMinute = min(perMinute, status.PerMinute)
		}
	}
	return perMinute, nil
}

// getLeaseLimit allows two anchors on any budget: one waits for a request while the other commits.
func getLeaseLimit(source config.Source, perMinute int) int {
	return min(source.Resolver.Concurrency, max(2, perMinute/int(time.Minute/maxBudgetWait)))
}

// pauseDispatch keeps a failing login from leasing and releasing the whole backlog.
func (r *Resolver) pauseDispatch(source config.Source) {
	r.pausedUntil.Store(source.Name, time.Now().Add(source.Retry.BackoffMin))
}

func (r *Resolver) isPaused(sourceName string) bool {
	until, ok := r.pausedUntil.Load(sourceName)
	return ok && time.Now().Before(until.(time.Time))
}
