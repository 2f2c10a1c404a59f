package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/queries"
)

// RunReadOnlyTx runs fn in one read-only snapshot whose plans use indexes, regardless of
// the table statistics. It is for bounded reads of tables that can be very large.
func RunReadOnlyTx(ctx context.Context, pool *pgxpool.Pool, fn func(*queries.Queries) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		db := queries.New(tx)
		if err := db.PreferIndexes(ctx); err != nil {
			return err
		}
		return fn(db)
	})
}
