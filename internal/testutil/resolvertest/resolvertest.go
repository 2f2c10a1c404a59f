// Package resolvertest runs a resolver without River.
package resolvertest

import (
	"context"
	"log/slog"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/core/resolver"
	"github.com/weirq/weir/internal/provider/drivers"
)

// Dispatcher keeps dispatched tasks in memory until the test takes them.
type Dispatcher struct {
	mu    sync.Mutex
	tasks []resolver.Task
}

// NewResolver returns a resolver with the real drivers, and its dispatcher.
func NewResolver(pool *pgxpool.Pool) (*resolver.Resolver, *Dispatcher) {
	dispatcher := new(Dispatcher)
	return resolver.New(pool, drivers.New(pool, drivers.Options{}), dispatcher, "test", slog.New(slog.DiscardHandler)), dispatcher
}

// DispatchTx implements [resolver.Dispatcher].
func (d *Dispatcher) DispatchTx(_ context.Context, _ pgx.Tx, tasks []resolver.Task) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tasks = append(d.tasks, tasks...)
	return nil
}

// TakeTasks returns the tasks dispatched since the last call.
func (d *Dispatcher) TakeTasks() []resolver.Task {
	d.mu.Lock()
	defer d.mu.Unlock()
	tasks := d.tasks
	d.tasks = nil
	return tasks
}
