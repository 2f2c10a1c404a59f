-- name: Requeue :one
SELECT weir.requeue(@ids::bigint[], @stale_before::timestamptz)::bigint;

-- name: GetMaxTargetID :one
SELECT coalesce(max(id), 0)::bigint AS last_id, clock_timestamp()::timestamptz AS now FROM weir.target_queue;
