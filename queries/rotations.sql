-- An empty source means all sources.
-- name: ExpireDiscoveryLeases :exec
SELECT weir.expire_discovery_leases(nullif(@source::text, ''));

-- name: ListDueDiscovery :one
SELECT weir.discovery_due(@sources::text[], @pass_intervals::interval[])::text[];

-- The per-source lock, for a caller that must not wait for it.
-- name: TryLockRunningSource :execrows
SELECT name FROM weir.sources WHERE name = @name AND running FOR NO KEY UPDATE SKIP LOCKED;

-- name: LeasePass :one
INSERT INTO weir.rotations AS r (source, owner, token, expires_at, query, requested)
SELECT @source::text, '', gen_random_uuid()::text, clock_timestamp() + @lease::interval, d.query, d.requested
FROM weir.due_pass(@source::text, @pass_interval::interval) d
ON CONFLICT (source) DO UPDATE
SET owner = '', token = excluded.token, expires_at = excluded.expires_at, query = excluded.query, requested = excluded.requested
WHERE r.token IS NULL
RETURNING r.query::text AS query, r.token::text AS token;

-- Acquires a dispatched lease, inserts its pass and sets the query's incomplete flag.
-- name: BeginPass :one
WITH lease AS (
    SELECT r.source, r.query, r.requested FROM weir.rotations r
    WHERE r.source = @source AND r.query = @query::text AND r.owner = '' AND r.token = @token::text
      AND r.expires_at > clock_timestamp() AND weir.may_discover(r.source, r.query, @policy_hash::text)
    FOR UPDATE
), request AS (
    SELECT a.deep FROM weir.pass_requests a JOIN lease l ON l.requested AND l.source = a.source AND l.query = a.query
    FOR UPDATE OF a
), before AS (
    SELECT l.source, l.query, l.requested, coalesce(q.incomplete, false) AS incomplete,
           coalesce(q.deep_at <= now() - @deep_interval::interval, true) OR EXISTS (SELECT FROM request a WHERE a.deep) AS deep
    FROM lease l JOIN weir.current_queries q ON q.source = l.source AND q.query = l.query
), pass AS (
    INSERT INTO weir.passes (source, query, kind, requested)
    SELECT b.source, b.query, CASE WHEN b.deep THEN 'deep' ELSE 'ordinary' END, b.requested FROM before b
    RETURNING id, source, query, kind, requested, started_at
), owned AS (
    UPDATE weir.rotations r SET owner = @owner::text, expires_at = clock_timestamp() + @lease::interval, pass_id = p.id
    FROM pass p WHERE r.source = p.source
), taken AS (
    UPDATE weir.pass_requests a SET pass_id = p.id FROM pass p WHERE p.requested AND a.source = p.source AND a.query = p.query
), marked AS (
    INSERT INTO weir.query_states (source, query, policy_hash, incomplete, deep_at, listed_at, category, http_status, failures)
    SELECT q.source, q.query, q.policy_hash, true, q.deep_at, q.listed_at, q.category, q.http_status, coalesce(q.failures, 0)
    FROM pass p JOIN weir.current_queries q ON q.source = p.source AND q.query = p.query
    ON CONFLICT (source, query) DO UPDATE
    SET policy_hash = excluded.policy_hash, incomplete = true, deep_at = excluded.deep_at, listed_at = excluded.listed_at,
        category = excluded.category, http_status = excluded.http_status, failures = excluded.failures, backoff_until = NULL
)
SELECT p.id, p.kind, p.started_at, b.incomplete::boolean AS was_incomplete FROM pass p, before b;

-- name: RenewPass :execrows
UPDATE weir.rotations r SET expires_at = clock_timestamp() + @lease::interval
WHERE r.source = @source AND r.owner = @owner::text AND r.token = @token::text AND r.expires_at > clock_timestamp()
  AND weir.may_discover(r.source, r.query, @policy_hash::text);

-- An empty category means that the pass left no gap.
-- name: CompletePass :execrows
WITH lease AS (
    SELECT r.source, r.query, r.requested, r.pass_id FROM weir.rotations r
    WHERE r.source = @source AND r.owner = @owner::text AND r.token = @token::text
    FOR UPDATE
), pass AS (
    UPDATE weir.passes p
    SET outcome = CASE @category::text WHEN '' THEN 'completed' ELSE 'completed_with_retries' END, finished_at = clock_timestamp(),
        requests = @requests, category = nullif(@category::text, ''), http_status = nullif(@http_status::integer, 0)
    FROM lease l WHERE p.id = l.pass_id
    RETURNING p.source, p.query, p.kind, p.started_at, p.finished_at, p.category, p.http_status
), unmarked AS (
    UPDATE weir.query_states q
    SET incomplete = false, failures = 0, category = p.category, http_status = p.http_status,
        deep_at = CASE p.kind WHEN 'deep' THEN p.started_at ELSE q.deep_at END,
        listed_at = CASE WHEN p.category IS NULL THEN p.finished_at ELSE q.listed_at END
    FROM pass p WHERE q.source = p.source AND q.query = p.query
), deleted_requests AS (
    DELETE FROM weir.pass_requests a USING lease l WHERE a.source = l.source AND a.pass_id = l.pass_id
), following AS (
    SELECT n.query, n.position FROM lease l
    JOIN weir.source_queries own ON own.source = l.source AND own.query = l.query
    JOIN weir.source_queries n ON n.source = l.source
    WHERE NOT l.requested
    ORDER BY n.position <= own.position, n.position LIMIT 1
)
UPDATE weir.rotations r
SET owner = NULL, token = NULL, expires_at = NULL, query = NULL, requested = NULL, pass_id = NULL,
    next_query = coalesce((SELECT f.query FROM following f), r.next_query),
    next_position = coalesce((SELECT f.position FROM following f), r.next_position),
    rested_since = CASE WHEN l.requested THEN r.rested_since ELSE clock_timestamp() END
FROM lease l WHERE r.source = l.source;

-- name: ReleasePass :one
SELECT weir.release_pass(@source::text, @owner::text, @token::text, @category::text, @http_status::integer, @requests::integer,
    @back_off::boolean)::boolean;

-- name: ListRotations :many
SELECT s.name, s.running, coalesce(weir.rotation_cursor(s.name), '')::text AS next_query, r.query AS passing,
       coalesce(greatest(weir.cursor_due_at(s.name, c.pass_interval), now()), now())::timestamptz AS due_at
FROM (SELECT unnest(@sources::text[]) AS name, unnest(@pass_intervals::interval[]) AS pass_interval) c
JOIN weir.sources s ON s.name = c.name
LEFT JOIN weir.rotations r ON r.source = s.name;
