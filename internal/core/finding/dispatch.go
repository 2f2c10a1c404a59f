package finding

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

const (
	// notifyChannel is notified by weir.record_latest_reports.
	notifyChannel     = "weir_reports"
	dispatchBatchSize = 500
	// minDispatchInterval lets one transaction dispatch a burst of requests.
	minDispatchInterval = 5 * time.Millisecond
	// dispatchTimeout keeps an unresponsive connection from stopping Run.
	dispatchTimeout = time.Minute
)

// DispatchFunc arranges a call of [Indexer.Index] for each request once tx commits.
type DispatchFunc func(ctx context.Context, tx pgx.Tx, requestIDs []int64) error

// Run dispatches due requests until ctx ends: when one is added, and every pollInterval.
func (x *Indexer) Run(ctx context.Context, pollInterval time.Duration, dispatch DispatchFunc, log *slog.Logger) {
	notified := make(chan struct{}, 1)
	var listener sync.WaitGroup
	defer listener.Wait()
	listener.Go(func() {
		postgres.Listen(ctx, x.pool, notifyChannel, func() {
			select {
			case notified <- struct{}{}:
			default:
			}
		})
	})

	var lastErr error
	for ctx.Err() == nil {
		dispatchCtx, cancel := context.WithTimeout(ctx, dispatchTimeout)
		err := x.DispatchRequests(dispatchCtx, dispatch)
		cancel()
		if err != nil && lastErr == nil && ctx.Err() == nil {
			log.WarnContext(ctx, "index dispatch failed", "category", provider.Redact(err))
		}
		lastErr = err
		time.Sleep(minDispatchInterval)
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		case <-notified:
		}
	}
}

// DispatchRequests passes every due request to dispatch, and postpones it with backoff.
func (x *Indexer) DispatchRequests(ctx context.Context, dispatch DispatchFunc) error {
	for {
		var requestIDs []int64
		err := pgx.BeginFunc(ctx, x.pool, func(tx pgx.Tx) (err error) {
			if requestIDs, err = queries.New(tx).LeaseIndexRequests(ctx, dispatchBatchSize); err != nil || len(requestIDs) == 0 {
				return err
			}
			return dispatch(ctx, tx, requestIDs)
		})
		if err != nil {
			return fmt.Errorf("dispatch index requests: %w", err)
		}
		if len(requestIDs) < dispatchBatchSize {
			return nil
		}
	}
}
