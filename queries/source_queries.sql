-- name: PublishSourceQueries :exec
-- Makes the source's rows equal the list, and writes only those that differ.
WITH listed AS (
    SELECT unnest(@queries::text[]) AS query,
           unnest(@policy_hashes::text[]) AS policy_hash,
           generate_subscripts(@queries::text[], 1) - 1 AS position
), retired AS (
    DELETE FROM weir.source_queries q WHERE q.source = @source AND q.query NOT IN (SELECT query FROM listed)
)
INSERT INTO weir.source_queries AS q (source, query, position, policy_hash)
SELECT @source, query, position, policy_hash FROM listed
ON CONFLICT (source, query) DO UPDATE SET position = excluded.position, policy_hash = excluded.policy_hash
WHERE (q.position, q.policy_hash) <> (excluded.position, excluded.policy_hash);

-- name: CountRowsOfQueries :many
-- Reads all of target_queue once, so it must not run under a lock.
SELECT t.source, t.platform, t.query::text AS query, count(*) AS total,
       count(*) FILTER (WHERE t.status IN ('pending', 'deferred')) AS waiting
FROM weir.target_queue t
WHERE t.source = ANY (@sources::text[]) AND t.query = ANY (@queries::text[])
GROUP BY t.source, t.platform, t.query;
