package postgres

import (
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const closeTimeout = time.Second

// Close closes pool, and waits at most one second for it. pool.Close alone blocks
// until every query has ended, which an unresponsive server prevents.
func Close(pool *pgxpool.Pool) {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		pool.Close()
	}()
	select {
	case <-closed:
	case <-time.After(closeTimeout):
	}
}
