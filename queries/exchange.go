package queries

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// SettleAndClaim runs Settle and then Claim in one round trip and one transaction,
// which sqlc cannot express. Nothing is returned until that has committed.
func SettleAndClaim(ctx context.Context, pool *pgxpool.Pool, s SettleParams, c ClaimParams) (rejected []int32, claimed []ClaimRow, err error) {
	var batch pgx.Batch
	batch.Queue(settle, s.Anchor, s.Ids, s.Tokens, s.Outcomes, s.Results, s.Delays, s.DeliveredBy, s.Reports).QueryRow(func(row pgx.Row) error {
		return row.Scan(&rejected)
	})
	batch.Queue(claim, c.Scanner, c.Sources, c.Owner, c.Lease, c.Tokens, c.LaneOffset, c.Lanes, c.Dues, c.Ids).Query(func(rows pgx.Rows) (err error) {
		claimed, err = pgx.CollectRows(rows, pgx.RowToStructByPos[ClaimRow])
		return err
	})
	if err := pool.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, nil, err
	}
	return rejected, claimed, nil
}
