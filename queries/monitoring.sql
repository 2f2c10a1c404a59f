-- name: ListOldestDueTimes :many
-- One index probe per open lane. A rate-limited source's digests wait until its next claim is
-- allowed, and then for a worker's next poll.
SELECT l.source, l.kind, l.scanner, min(due.due_at)::timestamptz AS due_at, (now() - min(due.due_at))::interval AS age,
       bool_or(l.kind = 'digest' AND l.max_per_hour IS NOT NULL AND EXISTS (
           SELECT FROM weir.scan_pace p
           WHERE p.source = l.source AND p.claimed_at > now() - interval '1 hour' / l.max_per_hour - interval '5 seconds'))::boolean AS paced
FROM weir.open_lanes l,
LATERAL (SELECT r.due_at FROM weir.ready r WHERE r.lane_id = l.id AND r.due_at <= now() ORDER BY r.due_at LIMIT 1) due
WHERE l.kind = 'anchor' OR l.scanner IN (SELECT name FROM weir.scanners)
GROUP BY l.source, l.kind, l.scanner
ORDER BY l.scanner, l.source;

-- name: ListRetiredQueriesWithAnchors :many
-- The retired queries that have waiting anchors: one index probe for each.
SELECT DISTINCT l.source, l.query::text AS query
FROM weir.lanes l, LATERAL (SELECT FROM weir.ready r WHERE r.lane_id = l.id ORDER BY r.due_at LIMIT 1) waiting
WHERE l.query IS NOT NULL AND (l.source, l.platform, l.query) IN (SELECT q.source, q.platform, q.query FROM weir.retired_queries q)
ORDER BY 1, 2;

-- name: CountExpiredLeases :many
SELECT l.source, l.kind, l.scanner, count(*) AS lease_count
FROM weir.leases h JOIN weir.lanes l ON l.id = h.lane_id
WHERE h.expires_at <= now()
GROUP BY l.source, l.kind, l.scanner;

-- name: CountRecentExpiries :one
SELECT count(*) FROM weir.results WHERE outcome = 'expired' AND finished_at > now() - @within::interval;

-- name: GetDatabaseSettings :one
SELECT current_setting('server_version')::text AS version,
       pg_is_in_recovery()::boolean AS standby,
       current_setting('fsync')::boolean AS fsync,
       current_setting('autovacuum')::boolean AS autovacuum;

-- name: ListOldTransactions :many
-- A role without pg_read_all_stats sees only when its own transactions began.
SELECT pid::integer, coalesce(application_name, '')::text AS application, (now() - xact_start)::interval AS age
FROM pg_catalog.pg_stat_activity
WHERE xact_start < now() - @age::interval AND backend_type = 'client backend' AND pid <> pg_backend_pid()
  AND datname = current_database() AND (backend_xmin IS NOT NULL OR backend_xid IS NOT NULL)
ORDER BY xact_start
LIMIT 5;

-- name: CountFailedListings :many
-- The anchors in open lanes whose last listing failed, by cause. A repository that does not exist is not counted,
-- nor one that is excluded or matches exceptions, which is p_exceptions of weir.coverage_lines.
SELECT failed.source::text AS source, failed.category::text AS category, failed.http_status, count(*) AS listing_count
FROM (
    SELECT t.source, l.category, l.http_status
    FROM weir.listings l, LATERAL (SELECT * FROM weir.target_queue q WHERE q.id = l.anchor_id OFFSET 0) t
    WHERE l.category NOT IN ('not_found', 'invalid_name') AND t.status <> 'cold' AND t.lane_id IN (SELECT id FROM weir.open_lanes)
      AND NOT weir.is_excluded(t.source, t.target)
      AND (@exceptions::text = '' OR concat_ws(E'\n', t.source, rtrim(weir.repository_key(t.target), '@'), 'listing_failed') !~ @exceptions::text)
    LIMIT @max_listings::integer) failed
GROUP BY 1, 2, 3
ORDER BY 1, 4 DESC, 2, 3;
