package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// Renew makes live leases end d from now, or DefaultLease if d is 0. An expired
// lease cannot be revived.
func (q *Queue) Renew(ctx context.Context, leases []weirtype.Lease, d time.Duration) (weirtype.Receipt, error) {
	return extendLeases(ctx, q.pool, leases, queries.ExtendParams{Lease: cmp.Or(d, weirtype.DefaultLease)})
}

// Reserve converts live leases to reservations that last for d without renewals. Until then the
// rows cannot be claimed, and any process may Complete them with the same tokens. An expired
// reservation counts as an attempt.
func (q *Queue) Reserve(ctx context.Context, leases []weirtype.Lease, d time.Duration) (weirtype.Receipt, error) {
	return extendLeases(ctx, q.pool, leases, queries.ExtendParams{Lease: d, Reserve: true})
}

func extendLeases(ctx context.Context, db queries.DBTX, leases []weirtype.Lease, p queries.ExtendParams) (weirtype.Receipt, error) {
	if err := cmp.Or(checkBatch(len(leases)), checkDuration("lease", p.Lease)); err != nil {
		return weirtype.Receipt{}, err
	}
	fences := sortFences(len(leases), func(i int) weirtype.Lease { return leases[i] })
	p.Ids, p.Tokens = fences.ids, fences.tokens
	extended, err := queries.New(db).Extend(ctx, p)
	if err != nil {
		return weirtype.Receipt{}, fmt.Errorf("extend leases: %w", err)
	}
	return fences.buildReceipt(extended, true), nil
}

// CheckLease returns weirtype.ErrLeaseLost unless lease is a live claim or reservation.
// inputSHA256 is empty unless its scanner is chained.
func (q *Queue) CheckLease(ctx context.Context, lease weirtype.Lease) (inputSHA256 string, err error) {
	inputSHA256, err = queries.New(q.pool).GetLiveLease(ctx, lease.ID, parseToken(lease.Token))
	if errors.Is(err, pgx.ErrNoRows) {
		return "", weirtype.ErrLeaseLost
	} else if err != nil {
		return "", fmt.Errorf("read the lease: %w", err)
	}
	return inputSHA256, nil
}
