-- name: MarkQueryListed :exec
UPDATE weir.query_states SET listed_at = now(), category = NULL, http_status = NULL
WHERE source = @source AND query = @query AND policy_hash = @policy_hash AND failures = 0;

-- name: ListQueryStates :many
SELECT q.source, q.query, s.deep_at, s.listed_at, s.category, s.http_status, s.backoff_until, now()::timestamptz AS now,
       coalesce(s.incomplete, false)::boolean AS incomplete, coalesce(s.failures, 0)::integer AS failures,
       EXISTS (SELECT FROM weir.pass_requests a WHERE a.source = q.source AND a.query = q.query AND a.pass_id IS NULL) AS requested,
       (SELECT coalesce(sum(p.added)::float8 / nullif(sum(p.requests), 0), 0) FROM (
            SELECT l.added, l.requests FROM weir.passes l
            WHERE l.source = q.source AND l.query BETWEEN q.query AND q.query ORDER BY l.query DESC, l.id DESC LIMIT @recent
        ) p)::float8 AS new_per_request
FROM weir.source_queries q
LEFT JOIN weir.query_states s ON s.source = q.source AND s.query = q.query AND s.policy_hash = q.policy_hash
ORDER BY q.source, q.position;

-- A retired query keeps its state while it has rows in weir.passes.
-- name: PruneQueryStates :exec
DELETE FROM weir.query_states s
WHERE NOT EXISTS (SELECT FROM weir.source_queries q WHERE q.source = s.source AND q.query = s.query)
  AND NOT EXISTS (SELECT FROM weir.passes p WHERE p.source = s.source AND p.query = s.query);
