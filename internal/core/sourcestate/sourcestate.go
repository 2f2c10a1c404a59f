// Package sourcestate pauses and resumes sources.
//
// A source runs when both configuration layers enable it and it is not paused. One
// that does not run starts no pass, retry, resolving or claim, and keeps its rows,
// queries and history. It is stopped once no pass or retry is still in progress.
package sourcestate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/queries"
)

const pollInterval = 100 * time.Millisecond

// Read returns the state of a source, or [weirtype.ErrUnknownSource].
func Read(ctx context.Context, db queries.DBTX, name string) (weirtype.SourceState, error) {
	row, err := queries.New(db).GetSourceState(ctx, name)
	if errors.Is(err, pgx.ErrNoRows) {
		return weirtype.SourceState{}, fmt.Errorf("%w %q", weirtype.ErrUnknownSource, name)
	} else if err != nil {
		return weirtype.SourceState{}, fmt.Errorf("read the state of source %q: %w", name, err)
	}
	return weirtype.SourceState{Name: name, State: GetState(row.Enabled, row.Paused), Paused: row.Paused, Stopped: !row.Running && !row.Busy, Leased: row.Leased}, nil
}

// GetState returns the state of a source with these flags. Disabled takes precedence over paused.
func GetState(isEnabled, isPaused bool) string {
	switch {
	case !isEnabled:
		return weirtype.SourceDisabled
	case isPaused:
		return weirtype.SourcePaused
	}
	return weirtype.SourceRunning
}

// Pause pauses a source and returns once it is stopped. It settles expired leases
// itself, so it needs no node. If it has to wait it calls onWait, which may be nil,
// once. The source stays paused if ctx ends meanwhile.
func Pause(ctx context.Context, pool *pgxpool.Pool, name string, onWait func()) (weirtype.SourceState, error) {
	if err := setPaused(ctx, pool, name, true); err != nil {
		return weirtype.SourceState{}, err
	}
	for {
		if err := queue.ExpireLeases(ctx, pool); err != nil {
			return weirtype.SourceState{}, err
		}
		if err := queries.New(pool).ExpireDiscoveryLeases(ctx, name); err != nil {
			return weirtype.SourceState{}, fmt.Errorf("settle expired passes and retries: %w", err)
		}
		s, err := Read(ctx, pool, name)
		switch {
		case err != nil || s.Stopped:
			return s, err
		case !s.Paused:
			return s, weirtype.ErrSourceResumed
		case onWait != nil:
			onWait()
			onWait = nil
		}
		select {
		case <-ctx.Done():
			return s, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// Resume ends a pause, after any policy apply on the source has ended. A source
// that the config disables stays disabled.
func Resume(ctx context.Context, pool *pgxpool.Pool, name string) (weirtype.SourceState, error) {
	if err := setPaused(ctx, pool, name, false); err != nil {
		return weirtype.SourceState{}, err
	}
	if err := queries.New(pool).NotifyScanners(ctx); err != nil {
		return weirtype.SourceState{}, fmt.Errorf("wake the scanners: %w", err)
	}
	return Read(ctx, pool, name)
}

// setPaused takes the per-source lock by updating its row.
func setPaused(ctx context.Context, pool *pgxpool.Pool, name string, paused bool) error {
	if err := weirtype.CheckText("source", name, weirtype.MaxOwnerBytes); err != nil {
		return err
	}
	if err := queries.New(pool).SetPaused(ctx, paused, name); err != nil {
		return fmt.Errorf("pause or resume source %q: %w", name, err)
	}
	return nil
}
