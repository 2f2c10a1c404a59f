package queue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

const (
	// minPollInterval is a waiter's first poll interval, which doubles up to cursorResetInterval. The
	// early polls find rows whose notification was dropped to bound the rate.
	minPollInterval = 3 * time.Millisecond
	// claimTimeout bounds a claim that its caller can no longer cancel.
	claimTimeout = 30 * time.Second
)

// prepareClaim validates req, applies its defaults, records a heartbeat and returns the cursor.
func (q *Queue) prepareClaim(ctx context.Context, req *weirtype.ClaimRequest) (*claimCursor, error) {
	if err := applyClaimDefaults(req); err != nil {
		return nil, err
	}
	cursor, err := q.getCursor(ctx, req.Scanner, req.Sources)
	if err != nil {
		return nil, err
	}
	return cursor, q.recordHeartbeat(ctx, cursor, req.Owner)
}

// Claim leases up to req.Limit due digests: higher priorities first, and sources
// of one priority in equal shares. A waiting call holds no connection. If ctx ends
// while rows are being leased, they are released and no attempt is counted.
func (q *Queue) Claim(ctx context.Context, req weirtype.ClaimRequest) ([]weirtype.Claim, error) {
	cursor, err := q.prepareClaim(ctx, &req)
	if err != nil {
		return nil, err
	}
	if req.Wait > 0 {
		return q.waitForClaims(ctx, cursor, req)
	}

	reset := cursor.isResetDue()
	claims, err := q.claimOnce(ctx, cursor, req, reset)
	if err == nil && len(claims) == 0 && !reset {
		// The caller does not poll again, so check for rows behind the cursor.
		return q.claimOnce(ctx, cursor, req, true)
	}
	return claims, err
}

// waitForClaims polls until there is work or req.Wait has elapsed. Only the waiter that
// holds pollSemaphore queries, so the database load is independent of the number of waiters.
func (q *Queue) waitForClaims(ctx context.Context, cursor *claimCursor, req weirtype.ClaimRequest) ([]weirtype.Claim, error) {
	timeout := time.After(req.Wait)
	notified := q.notifier.subscribe()
	if claims, err := q.claimOnce(ctx, cursor, req, cursor.isResetDue()); err != nil || len(claims) > 0 {
		return claims, err
	}

	pollInterval := minPollInterval
	select {
	case cursor.pollSemaphore <- struct{}{}:
	default:
		select {
		case cursor.pollSemaphore <- struct{}{}:
			pollInterval = 0 // the previous waiter may not have claimed every due row
		case <-timeout:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	defer func() { <-cursor.pollSemaphore }()

	for {
		reset := false
		select {
		case <-notified:
			pollInterval = minPollInterval
		case <-time.After(pollInterval):
			reset = cursor.isResetDue()
			pollInterval = min(max(2*pollInterval, minPollInterval), cursorResetInterval)
		case <-timeout:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		notified = q.notifier.subscribe()
		// Claim from the saved position first: a reset also calls runMaintenance, which adds three queries.
		claims, err := q.claimOnce(ctx, cursor, req, reset)
		if err == nil && len(claims) == 0 && cursor.isResetDue() {
			claims, err = q.claimOnce(ctx, cursor, req, true)
		}
		if err != nil || len(claims) > 0 {
			return claims, err
		}
	}
}

func (q *Queue) claimOnce(ctx context.Context, cursor *claimCursor, req weirtype.ClaimRequest, reset bool) ([]weirtype.Claim, error) {
	_, claims, err := q.exchange(ctx, cursor, nil, req, reset)
	return claims, err
}

// Exchange is Complete followed by a Claim that does not wait, in one round trip
// and one commit. It may skip, for up to a second, a row that became due in the
// past. After an error, the acknowledgements can safely be sent again.
func (q *Queue) Exchange(ctx context.Context, acks []weirtype.Ack, req weirtype.ClaimRequest) (weirtype.Receipt, []weirtype.Claim, error) {
	if err := checkAcks(acks); err != nil {
		return weirtype.Receipt{}, nil, err
	}
	cursor, err := q.prepareClaim(ctx, &req)
	if err != nil {
		return weirtype.Receipt{}, nil, err
	}
	return q.exchange(ctx, cursor, acks, req, cursor.isResetDue())
}

func (q *Queue) exchange(callerCtx context.Context, cursor *claimCursor, acks []weirtype.Ack, req weirtype.ClaimRequest, reset bool) (weirtype.Receipt, []weirtype.Claim, error) {
	if reset {
		if err := q.runMaintenance(callerCtx); err != nil {
			return weirtype.Receipt{}, nil, err
		}
	}
	if err := callerCtx.Err(); err != nil {
		return weirtype.Receipt{}, nil, err
	}
	// Cancelling a claim in flight could leave rows leased with no worker.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(callerCtx), claimTimeout)
	defer cancel()

	params := queries.ClaimParams{Owner: req.Owner, Lease: req.Lease, Tokens: newTokens(req.Limit)}
	cursor.setStart(&params, reset)
	var (
		receipt weirtype.Receipt
		rows    []queries.ClaimRow
		err     error
	)
	if len(acks) == 0 {
		rows, err = queries.New(q.pool).Claim(ctx, params)
	} else {
		var rejected []int32
		fences, settle := newSettleParams(ctx, false, acks)
		rejected, rows, err = queries.SettleAndClaim(ctx, q.pool, settle, params)
		receipt = fences.buildReceipt(rejected, false)
	}
	if err != nil {
		return weirtype.Receipt{}, nil, fmt.Errorf("claim targets: %w", err)
	}
	cursor.advance(rows, params)

	claims := newClaims(rows, params)
	if callerCtx.Err() != nil && len(claims) > 0 {
		_, err := q.Complete(ctx, weirtype.NewReleaseAcks(claims))
		return weirtype.Receipt{}, nil, cmp.Or(err, callerCtx.Err())
	}
	return receipt, claims, nil
}

// runMaintenance does the part of the tick's work that scanners depend on, so that they
// work while no `weir serve` runs.
func (q *Queue) runMaintenance(ctx context.Context) error {
	if _, err := q.readScanners(ctx); err != nil {
		return err
	}
	if err := expireLeasesOfKind(ctx, q.pool, false); err != nil {
		return err
	}
	return compactCounts(ctx, q.pool)
}

func newClaims(rows []queries.ClaimRow, params queries.ClaimParams) []weirtype.Claim {
	var claims []weirtype.Claim
	for _, row := range rows {
		claims = slices.Grow(claims, len(row.Ids))
		for i, id := range row.Ids {
			claims = append(claims, weirtype.Claim{
				ID: id, Token: formatToken(params.Tokens[len(claims)]),
				Target: row.Targets[i], Source: row.Source, Attempt: int(row.Attempts[i]),
			})
			if row.ImagePlatforms != nil {
				claims[len(claims)-1].ImagePlatform = row.ImagePlatforms[i]
			}
			if row.InputSha256s != nil {
				claims[len(claims)-1].InputSHA256 = row.InputSha256s[i]
			}
		}
	}
	return claims
}

func applyClaimDefaults(r *weirtype.ClaimRequest) error {
	r.Limit, r.Lease = cmp.Or(r.Limit, 1), cmp.Or(r.Lease, weirtype.DefaultLease)
	if r.Limit < 0 {
		return weirtype.Invalidf("the limit is %d; it must be at least 1", r.Limit)
	}
	if r.Wait < 0 || r.Wait > weirtype.MaxWait {
		return weirtype.Invalidf("the wait is %s; it must be from zero to %s", r.Wait, weirtype.MaxWait)
	}
	return cmp.Or(checkBatch(r.Limit), checkDuration("lease", r.Lease), weirtype.CheckText("owner", r.Owner, weirtype.MaxOwnerBytes))
}
