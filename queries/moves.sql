-- Only one caller compacts at a time; for concurrent callers this is a no-op.
-- name: CompactCounts :exec
WITH gone AS (
    DELETE FROM weir.moves
    WHERE (SELECT pg_try_advisory_xact_lock(hashtextextended('weir.moves', 0)))
    RETURNING *
), moved AS (
    SELECT l.source, l.kind, l.scanner, g.minute, g.from_status, g.to_status, g.n
    FROM (SELECT lane_id, date_trunc('minute', moved_at) AS minute, from_status, to_status, sum(n) AS n FROM gone GROUP BY 1, 2, 3, 4) g
    JOIN weir.lanes l ON l.id = g.lane_id
), charted AS (
    INSERT INTO weir.activity AS a (minute, source, found, resolved, scanned)
    SELECT m.minute, m.source,
           coalesce(sum(m.n) FILTER (WHERE m.kind = 'anchor' AND m.from_status IS NULL), 0),
           coalesce(sum(m.n) FILTER (WHERE m.kind = 'anchor' AND m.to_status = 'done'), 0),
           coalesce(sum(m.n) FILTER (WHERE m.kind = 'digest' AND m.to_status = 'done'), 0)
    FROM moved m GROUP BY m.minute, m.source
    ON CONFLICT (minute, source) DO UPDATE
    SET found = a.found + excluded.found, resolved = a.resolved + excluded.resolved, scanned = a.scanned + excluded.scanned
)
INSERT INTO weir.folded_counts AS f (source, kind, scanner, status, n)
SELECT d.source, d.kind, d.scanner, d.status, sum(d.n) FROM (
    SELECT m.source, m.kind, m.scanner, m.to_status AS status, m.n FROM moved m
    UNION ALL
    SELECT m.source, m.kind, m.scanner, m.from_status, -m.n FROM moved m WHERE m.from_status IS NOT NULL
) d
GROUP BY d.source, d.kind, d.scanner, d.status
ON CONFLICT (source, kind, scanner, status) DO UPDATE SET n = f.n + excluded.n;

-- name: ListCounts :many
SELECT c.source, c.kind, c.scanner, c.status, c.n FROM weir.counts c WHERE c.n <> 0 ORDER BY c.source, c.kind, c.scanner;

-- name: PruneActivity :exec
DELETE FROM weir.activity WHERE minute < now() - @keep::interval;
