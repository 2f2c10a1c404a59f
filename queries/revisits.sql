-- name: ListLanesToRevisit :many
SELECT l.id, l.revisit_interval::interval AS every FROM weir.open_lanes l
WHERE l.revisit_interval IS NOT NULL
  AND (l.kind = 'anchor' OR l.scanner IN (SELECT name FROM weir.scanners))
  AND (SELECT min(r.settled_at) FROM weir.revisits r WHERE r.lane_id = l.id) <= now() - weir.get_revisit_age(l.kind, l.revisit_interval, 0);

-- name: Revisit :one
SELECT weir.revisit(@lane::integer, @every::interval, @max_rows::integer)::integer;

-- name: FillRevisits :exec
INSERT INTO weir.revisits (target_id, lane_id, settled_at)
SELECT t.id, t.lane_id, weir.settled_at(t.id, t.status, t.updated_at)
FROM weir.target_queue t JOIN weir.sources s ON s.name = t.source
WHERE t.id > @after_id::bigint AND t.id <= @last_id::bigint AND t.status IN ('done', 'failed')
  AND CASE t.kind WHEN 'anchor' THEN s.refresh_interval ELSE weir.get_rescan_interval(t.source, t.scanner) END IS NOT NULL
ON CONFLICT (target_id) DO NOTHING;
