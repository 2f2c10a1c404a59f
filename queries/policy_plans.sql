-- name: InstallationID :one
SELECT id::text FROM weir.installation;

-- name: SourcePolicy :one
SELECT s.platform, s.configured, s.running, s.query_policy_hash,
       ARRAY(SELECT q.query FROM weir.source_queries q WHERE q.source = s.name)::text[] AS queries,
       ARRAY(SELECT r.query FROM weir.retired_queries r WHERE r.source = s.name AND r.platform = s.platform)::text[] AS retired_queries,
       ARRAY(SELECT s.platform UNION SELECT l.platform FROM weir.lanes l WHERE l.source = s.name ORDER BY 1)::text[] AS platforms
FROM weir.sources s WHERE s.name = @name;

-- The id of the last of the next max_rows rows, or 0 at the end.
-- name: GetIDRangeEnd :one
SELECT coalesce(max(p.id), 0)::bigint
FROM (SELECT t.id FROM weir.target_queue t WHERE t.id > @after_id::bigint ORDER BY t.id LIMIT @max_rows::integer) p;

-- name: ListWaitingRows :many
SELECT t.id, t.platform, t.kind, t.status, t.query, weir.row_version(t.updated_at, t.stale_before)::timestamptz AS version,
       coalesce((SELECT min(f.fence) FROM weir.fences f WHERE f.target_id = t.id), '')::text AS fence
FROM weir.target_queue t
WHERE t.id > @after_id::bigint AND t.id <= @last_id::bigint AND t.source = @source::text AND t.status IN ('pending', 'deferred')
ORDER BY t.id;

-- name: ListColdRows :many
SELECT t.id, t.kind, weir.row_version(t.updated_at, t.stale_before)::timestamptz AS version, e.id AS event_id, e.apply_id, e.from_status, e.query
FROM weir.target_queue t, LATERAL (SELECT * FROM weir.policy_events h WHERE h.id = t.hold_event_id OFFSET 0) e
WHERE t.id > @after_id::bigint AND t.id <= @last_id::bigint AND t.source = @source::text AND t.status = 'cold'
ORDER BY t.id;
