-- Stores the request only if it can be served, and returns the source's state. A request that a
-- running pass has taken is replaced, since that pass may already have read the changed page.
-- name: RequestPass :one
WITH found AS (
    SELECT s.name, s.driver, s.enabled, s.paused, q.query
    FROM weir.sources s LEFT JOIN weir.source_queries q ON q.source = s.name AND q.query = @query::text
    WHERE s.name = @source AND s.configured
), stored AS (
    INSERT INTO weir.pass_requests AS a (source, query, deep)
    SELECT f.name, f.query, @deep::boolean FROM found f WHERE f.query IS NOT NULL AND f.driver <> 'external' AND f.enabled AND NOT f.paused
    ON CONFLICT (source, query) DO UPDATE
    SET deep = excluded.deep OR (a.deep AND a.pass_id IS NULL), pass_id = NULL,
        requested_at = CASE WHEN a.pass_id IS NULL THEN a.requested_at ELSE now() END
)
SELECT f.driver, f.enabled, f.paused, (f.query IS NOT NULL)::boolean AS listed FROM found f;

-- name: PrunePassRequests :exec
DELETE FROM weir.pass_requests a WHERE NOT EXISTS (SELECT FROM weir.source_queries q WHERE q.source = a.source AND q.query = a.query);
