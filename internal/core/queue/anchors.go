package queue

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/lease"
	"github.com/weirq/weir/queries"
)

// LeaseAnchors leases up to limit due anchors of a running source, higher
// priorities first and queries in equal shares. Anchors of a retired query are
// neither leased nor read.
func LeaseAnchors(ctx context.Context, db queries.DBTX, source, owner string, limit int, d time.Duration) ([]weirtype.Claim, error) {
	if limit <= 0 {
		return nil, nil
	}
	params := queries.ClaimParams{Sources: []string{source}, Owner: owner, Lease: d, Tokens: newTokens(limit), LaneOffset: rand.Int32N(1 << 30)}
	rows, err := queries.New(db).Claim(ctx, params)
	if err != nil {
		return nil, fmt.Errorf("lease anchors: %w", err)
	}
	return newClaims(rows, params), nil
}

// RenewAnchor makes an anchor's lease end d from now, or returns weirtype.ErrLeaseLost.
func RenewAnchor(ctx context.Context, db queries.DBTX, l weirtype.Lease, d time.Duration) error {
	receipt, err := extendLeases(ctx, db, []weirtype.Lease{l}, queries.ExtendParams{Anchor: true, Lease: d})
	return lease.Fenced("renew an anchor", int64(len(receipt.Accepted)), err)
}

// SettleAnchor ends an anchor's lease, or returns weirtype.ErrLeaseLost. Retry defers it by
// the source's retry backoff and never fails it. No result is stored.
func SettleAnchor(ctx context.Context, db queries.DBTX, ack weirtype.Ack) error {
	receipt, err := settleClaims(ctx, db, true, []weirtype.Ack{ack})
	return lease.Fenced("settle an anchor", int64(len(receipt.Accepted)), err)
}
