package postgres

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// poolerParameter is the URL parameter that overrides the detection of a pooler, and the
// key of the answer in each connection's custom data.
const poolerParameter = "weir_pooler"

// IsBehindPooler reports whether conn may share its session with other clients, which a
// setting, a prepared statement or a LISTEN would then affect. For a pool from [Open] it
// sends no query.
func IsBehindPooler(ctx context.Context, conn *pgx.Conn) (bool, error) {
	if isBehindPooler, ok := conn.PgConn().CustomData()[poolerParameter].(bool); ok {
		return isBehindPooler, nil
	}
	// A pooler announces a process id that is not the backend's.
	var backendPID uint32
	if err := conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&backendPID); err != nil {
		return false, fmt.Errorf("detect a pooler: %w", err)
	}
	return backendPID != conn.PgConn().PID(), nil
}

// configurePooler makes every connection of the pool record whether it is behind a pooler:
// as the URL says, or else as detected on the first connection.
func configurePooler(cfg *pgxpool.Config) error {
	var cachedResult atomic.Pointer[bool]
	if text, isSet := cfg.ConnConfig.RuntimeParams[poolerParameter]; isSet {
		isBehindPooler, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("%s in the database URL must be true or false", poolerParameter)
		}
		cachedResult.Store(&isBehindPooler)
		delete(cfg.ConnConfig.RuntimeParams, poolerParameter)
	}
	next := cfg.AfterConnect
	cfg.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if cachedResult.Load() == nil {
			isBehindPooler, err := IsBehindPooler(ctx, conn)
			if err != nil {
				return err
			}
			cachedResult.Store(&isBehindPooler)
		}
		conn.PgConn().CustomData()[poolerParameter] = *cachedResult.Load()
		if next == nil {
			return nil
		}
		return next(ctx, conn)
	}
	return nil
}
