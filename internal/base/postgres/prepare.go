package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/queries"
)

// minUsesToPrepare exempts the connections of short commands.
const minUsesToPrepare = 32

// prepareWhenBusy prepares the hot statements on a connection that has a session of its
// own, and pgx then runs them by name. That saves about 60 µs of server CPU per statement,
// a sixth of a single enqueue. A failure, as before the first migration, is retried later.
func prepareWhenBusy(ctx context.Context, conn *pgx.Conn) (usable bool, err error) {
	const key, prepared = "weir.uses", -1
	data := conn.PgConn().CustomData()
	uses, _ := data[key].(int)
	switch {
	case uses == prepared:
	case uses < minUsesToPrepare:
		data[key] = uses + 1
	case prepareStatements(ctx, conn) == nil:
		data[key] = prepared
	default:
		data[key] = 0
	}
	return !conn.IsClosed(), nil
}

func prepareStatements(ctx context.Context, conn *pgx.Conn) error {
	if isBehindPooler, err := IsBehindPooler(ctx, conn); isBehindPooler || err != nil {
		return err
	}
	for _, sql := range queries.ListHotStatements() {
		if _, err := conn.Prepare(ctx, sql, sql); err != nil {
			return err
		}
	}
	return nil
}
