-- name: InsertApply :one
INSERT INTO weir.policy_applies (hash, reverses, source, platform, entries, actor, reason)
SELECT r.hash, r.reverses, r.source, r.platform, r.entries, r.actor, r.reason FROM weir.policy_requests r WHERE r.id = @request_id
RETURNING id;

-- name: FindApplyByHash :one
SELECT * FROM weir.policy_log WHERE hash = @hash;

-- name: ListApplies :many
SELECT * FROM weir.policy_log a
WHERE a.id > @after_id::bigint AND (@source::text = '' OR a.source = @source::text)
ORDER BY a.id
LIMIT @max_rows::integer;

-- name: ListAppliesBefore :many
SELECT * FROM weir.policy_log a
WHERE a.id < @before_id::bigint AND (@source::text = '' OR a.source = @source::text)
ORDER BY a.id DESC
LIMIT @max_rows::integer;

-- name: InsertApplyGroups :exec
INSERT INTO weir.policy_apply_groups (apply_id, query, kind, status, row_count)
SELECT @apply_id::bigint, e.query, e.kind, e.status, count(*)
FROM (
    SELECT unnest(b.queries) AS query, unnest(b.kinds) AS kind, unnest(b.statuses) AS status
    FROM weir.policy_batches b WHERE b.request_id = @request_id::bigint
) e
GROUP BY e.query, e.kind, e.status;

-- name: ListApplyGroups :many
SELECT g.query, g.kind, g.status, g.row_count,
       (SELECT coalesce(sum(x.row_count), 0)
        FROM weir.policy_applies r JOIN weir.policy_apply_groups x ON x.apply_id = r.id
        WHERE r.reverses = a.hash AND (x.query, x.kind, x.status) = (g.query, g.kind, g.status))::bigint AS reactivated
FROM weir.policy_applies a JOIN weir.policy_apply_groups g ON g.apply_id = a.id
WHERE a.id = @apply_id::bigint
ORDER BY g.query, g.kind, g.status;

-- name: ListReactivations :many
SELECT * FROM weir.policy_log a WHERE a.reverses = @hash::text ORDER BY a.id;
