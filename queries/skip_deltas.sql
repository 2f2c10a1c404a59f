-- name: CompactSkipCounts :exec
-- Replaces the deltas with their sums, if any is new and no other caller is doing so.
WITH deleted AS (
    DELETE FROM weir.skip_deltas
    WHERE EXISTS (SELECT FROM weir.skip_deltas d WHERE NOT d.folded)
      AND (SELECT pg_try_advisory_xact_lock(hashtextextended('weir.skip_deltas', 0)))
    RETURNING source, reason, n
)
INSERT INTO weir.skip_deltas (source, reason, n, folded)
SELECT g.source, g.reason, sum(g.n), true FROM deleted g GROUP BY g.source, g.reason;

-- name: ListSkipped :many
SELECT s.source, s.reason, s.n FROM weir.skipped s;
