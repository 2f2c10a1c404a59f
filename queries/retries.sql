-- A last page of 0 means the whole query. An existing row keeps its backoff, and is
-- repeated (again) if it has read, or may read, past the page that is unavailable now.
-- name: RecordGap :exec
INSERT INTO weir.retries AS r (
    source, query, policy_hash, pass_kind, first_page, last_page, next_page, next_cursor, end_page, category, http_status, due_at)
SELECT s.name, @query::text, @policy_hash::text, @pass_kind::text, @first_page::integer, nullif(@last_page::integer, 0),
       @next_page::integer, @next_cursor::text, nullif(@last_page::integer, 0), @category::text, nullif(@http_status::integer, 0),
       now() + greatest(least(@wait::interval, s.retry_backoff_max), weir.backoff(1, s.retry_backoff_min, s.retry_backoff_max))
FROM weir.sources s WHERE s.name = @source
ON CONFLICT ON CONSTRAINT retries_identity DO UPDATE SET again = true
WHERE r.token IS NOT NULL OR r.next_page > excluded.next_page;

-- name: DeleteWaitingRetries :exec
DELETE FROM weir.retries WHERE id IN (
    SELECT r.id FROM weir.retries r
    WHERE r.source = @source AND r.query = @query AND r.policy_hash = @policy_hash AND r.token IS NULL
    FOR UPDATE SKIP LOCKED);

-- Leases due work until the source has max_leased rows leased.
-- name: LeaseRetries :many
UPDATE weir.retries SET owner = '', token = gen_random_uuid()::text, expires_at = clock_timestamp() + @lease::interval
WHERE retries.id = ANY (ARRAY(
    SELECT r.id FROM weir.retries r
    JOIN weir.source_queries q ON q.source = r.source AND q.query = r.query AND q.policy_hash = r.policy_hash
    WHERE r.source = @source AND r.token IS NULL AND r.due_at <= now()
    ORDER BY r.due_at, r.id
    LIMIT greatest(0, sqlc.arg(max_leased)::integer - (SELECT count(*) FROM weir.retries l WHERE l.source = @source AND l.token IS NOT NULL))
    FOR UPDATE OF r SKIP LOCKED))
RETURNING id, query, token::text, coalesce(first_page = last_page, false)::boolean AS one_page;

-- name: BeginRetry :one
UPDATE weir.retries r SET owner = @owner::text, attempts = r.attempts + 1, expires_at = clock_timestamp() + @lease::interval
WHERE r.id = @id AND r.owner = '' AND r.token = @token::text AND r.expires_at > clock_timestamp()
  AND r.policy_hash = @policy_hash AND weir.may_discover(r.source, r.query, r.policy_hash)
RETURNING r.pass_kind, r.next_page, r.next_cursor, coalesce(r.end_page, 0)::integer AS end_page, coalesce(r.category, '')::text AS category;

-- name: RenewRetry :execrows
UPDATE weir.retries r SET expires_at = clock_timestamp() + @lease::interval
WHERE r.id = @id AND r.owner = @owner::text AND r.token = @token::text AND r.expires_at > clock_timestamp()
  AND weir.may_discover(r.source, r.query, r.policy_hash);

-- name: AdvanceRetry :execrows
UPDATE weir.retries SET next_page = @next_page, next_cursor = @next_cursor, end_page = nullif(@end_page::integer, 0),
    category = NULL, http_status = NULL
WHERE id = @id AND owner = @owner::text AND token = @token::text;

-- Deletes the row, or resets it to its first page if its gap was recorded again meanwhile.
-- name: AcknowledgeRetry :one
WITH deleted AS (
    DELETE FROM weir.retries d WHERE d.id = @id AND d.owner = @owner::text AND d.token = @token::text AND NOT d.again
    RETURNING d.id
), restarted AS (
    UPDATE weir.retries r
    SET owner = NULL, token = NULL, expires_at = NULL, again = false, next_page = r.first_page, next_cursor = '',
        end_page = r.last_page, due_at = now()
    WHERE r.id = @id AND r.owner = @owner::text AND r.token = @token::text AND r.again
    RETURNING r.id
)
SELECT true AS deleted FROM deleted UNION ALL SELECT false FROM restarted;

-- name: ReleaseRetry :one
SELECT weir.release_retry(@id::bigint, @owner::text, @token::text, @category::text, @http_status::integer, sqlc.narg(wait)::interval,
    @refund::boolean)::boolean;

-- blocked_by is empty for a retry that is leased or will run when it is due.
-- name: ListRetries :many
WITH live_nodes AS (SELECT n.id FROM weir.nodes n WHERE n.seen_at > now() - @node_timeout::interval)
SELECT w.*, (CASE
    WHEN w.status = 'leased' THEN ''
    WHEN NOT EXISTS (SELECT FROM weir.source_queries q WHERE q.source = w.source AND q.query = w.query) THEN 'query_removed'
    WHEN w.status = 'held' THEN 'policy_changed'
    WHEN NOT (s.configured AND s.enabled) THEN 'source_disabled'
    WHEN s.paused THEN 'source_paused'
    WHEN NOT EXISTS (SELECT FROM live_nodes) THEN 'no_node'
    WHEN NOT EXISTS (
        SELECT FROM live_nodes l WHERE NOT EXISTS (SELECT FROM weir.missing_credentials m WHERE m.node = l.id AND m.source = w.source)
    ) THEN 'no_credentials'
    ELSE '' END)::text AS blocked_by
FROM weir.retry_work w JOIN weir.sources s ON s.name = w.source
WHERE w.id > @after_id AND @source::text IN ('', w.source) AND @query::text IN ('', w.query) AND @status::text IN ('', w.status)
ORDER BY w.id LIMIT @max_rows;

-- name: CountRetries :many
SELECT source, query, status, count(*) AS n FROM weir.retry_work GROUP BY source, query, status;

-- The last failure of each query's oldest retry that can still run.
-- name: ListRetryCauses :many
SELECT DISTINCT ON (source, query) source, query, category::text AS category, http_status
FROM weir.retry_work WHERE status <> 'held' AND category IS NOT NULL ORDER BY source, query, id;
