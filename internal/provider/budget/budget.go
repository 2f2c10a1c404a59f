// Package budget limits Weir's request rate. Each provider has one request budget
// and one cooldown, for every source and node together.
//
// The database is authoritative. A node keeps no tokens and no cooldown in memory:
// it requests one grant per waiting request, and sends those granted immediately.
package budget

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/semaphore"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// databaseTimeout bounds the statements that do not use a request's context.
const databaseTimeout = 30 * time.Second

// Budget is a node's access to one provider's budget. Share it between the sources
// on that host, so that their requests are granted together. It has no Close method.
type Budget struct {
	db        *queries.Queries
	host      string
	perMinute atomic.Int32
	// announced is the provider's limit as the database last had it, or 0.
	announced              atomic.Int32
	discovering, resolving waitQueue
	// largeReplies limits how many replies above largeBodyBytes are in memory.
	largeReplies *semaphore.Weighted
}

// New returns the budget of the provider at host.
func New(db queries.DBTX, host string, perMinute int) *Budget {
	b := &Budget{db: queries.New(db), host: host, largeReplies: semaphore.NewWeighted(maxLargeReplies)}
	b.SetPerMinute(perMinute)
	b.discovering.requestGrants = func(requestedCount int) (grant, error) { return b.requestGrants(provider.Discovering, requestedCount) }
	b.resolving.requestGrants = func(requestedCount int) (grant, error) { return b.requestGrants(provider.Resolving, requestedCount) }
	return b
}

// SetPerMinute changes the configured limit, for waiting requests too.
func (b *Budget) SetPerMinute(perMinute int) { b.perMinute.Store(int32(perMinute)) }

// wait returns nil when one request may be sent now.
func (b *Budget) wait(ctx context.Context, purpose provider.Purpose) error {
	if purpose == provider.Discovering {
		return b.discovering.wait(ctx)
	}
	return b.resolving.wait(ctx)
}

type grant = queries.GrantRequestsRow

func (b *Budget) requestGrants(purpose provider.Purpose, requestedCount int) (grant, error) {
	ctx, cancel := context.WithTimeout(context.Background(), databaseTimeout)
	defer cancel()
	params := queries.GrantRequestsParams{
		Host: b.host, PerMinute: b.perMinute.Load(), Discovery: purpose == provider.Discovering, RequestedCount: int32(requestedCount),
	}
	g, err := b.db.GrantRequests(ctx, params)
	if errors.Is(err, pgx.ErrNoRows) {
		if err = b.db.CreateBudget(ctx, b.host, params.PerMinute); err == nil {
			g, err = b.db.GrantRequests(ctx, params)
		}
	}
	if err != nil {
		return grant{}, fmt.Errorf("grant requests: %w", err)
	}
	b.announced.Store(g.AnnouncedLimit)
	return g, nil
}

// applyRateLimit records a reply's limit and cooldown, even if ctx is cancelled.
func (b *Budget) applyRateLimit(ctx context.Context, d rateLimit) error {
	newLimit := d.limit > 0 && b.announced.Swap(d.limit) != d.limit
	if d.pause == 0 && !newLimit {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), databaseTimeout)
	defer cancel()
	if d.pause > 0 {
		if err := b.db.StartCooldown(ctx, d.pause, b.host); err != nil {
			return fmt.Errorf("start a cooldown: %w", err)
		}
	}
	if newLimit {
		if err := b.db.AnnounceLimit(ctx, d.limit, b.host); err != nil {
			return fmt.Errorf("record the provider's limit: %w", err)
		}
	}
	return nil
}
