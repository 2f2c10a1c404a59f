package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	readCommitted = "read committed"

	// The limit is half the default lease, so locks are free before their lease expires.
	sessionSettings = `
SELECT set_config('default_transaction_isolation', 'read committed', false),
       CASE current_setting('idle_in_transaction_session_timeout')
           WHEN '0' THEN set_config('idle_in_transaction_session_timeout', '15s', false) END`
)

// PrepareSessions is an option of Open for pools that run only Weir's own transactions.
//
// Those take a lock and then read, which needs READ COMMITTED regardless of the database's
// default. None waits for anything but the database, so an idle one belongs to a
// suspended or disconnected process. PostgreSQL detects neither, and would keep a source
// locked permanently; idle_in_transaction_session_timeout ends such a transaction.
// A limit that an administrator has set is kept.
//
// Behind a pooler nothing is set, and another isolation level is rejected.
func PrepareSessions(cfg *pgxpool.Config) {
	cfg.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		isBehindPooler, err := IsBehindPooler(ctx, conn)
		if err != nil {
			return err
		}
		if isBehindPooler {
			return requireReadCommitted(ctx, conn)
		}
		_, err = conn.Exec(ctx, sessionSettings)
		return err
	}
}

func requireReadCommitted(ctx context.Context, conn *pgx.Conn) error {
	var level string
	err := conn.QueryRow(ctx, "SHOW default_transaction_isolation", pgx.QueryExecModeExec).Scan(&level)
	if err == nil && level != readCommitted {
		return fmt.Errorf("transactions default to %s, which Weir cannot change through a pooler; "+
			"run ALTER ROLE for Weir's role with SET default_transaction_isolation = '%s', and have the pooler reconnect", level, readCommitted)
	}
	return err
}
