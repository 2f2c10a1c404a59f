package pgtest

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
)

// invariantViolationsSQL is one statement, so it may run while the queue is in use.
const invariantViolationsSQL = `
SELECT format('row %s is %s with %s ready entries and %s leases', t.id, t.status, coalesce(r.n, 0), (l.target_id IS NOT NULL)::int)
FROM weir.target_queue t
LEFT JOIN (SELECT target_id, count(*) AS n FROM weir.ready GROUP BY 1) r ON r.target_id = t.id
LEFT JOIN weir.leases l ON l.target_id = t.id
WHERE coalesce(r.n, 0) + (l.target_id IS NOT NULL)::int <> (t.status IN ('pending', 'deferred'))::int
UNION ALL
SELECT format('the ready entry of row %s differs from target_queue', r.target_id)
FROM (SELECT target_id, lane_id, due_at FROM weir.ready EXCEPT SELECT id, lane_id, due_at FROM weir.target_queue) r
UNION ALL
SELECT format('%s %s %s %s is counted as %s but has %s rows', source, kind, scanner, status, c.n, t.n)
FROM (SELECT source COLLATE "C", kind COLLATE "C", scanner COLLATE "C", status, n FROM weir.counts WHERE n <> 0) c
FULL JOIN (SELECT source, kind, scanner, status, count(*) AS n FROM weir.targets GROUP BY 1, 2, 3, 4) t USING (source, kind, scanner, status)
WHERE c.n IS DISTINCT FROM t.n
LIMIT 20`

// CheckQueueInvariants fails the test unless every pending or deferred row has exactly one
// ready entry or lease, no other row has any, and weir.counts equals a recount.
func CheckQueueInvariants(t testing.TB, pool *pgxpool.Pool) {
	t.Helper()
	rows, _ := pool.Query(context.WithoutCancel(t.Context()), invariantViolationsSQL)
	violations, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	require.Empty(t, violations)
}
