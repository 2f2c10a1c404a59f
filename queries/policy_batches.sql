-- name: ListBatches :many
SELECT first_id FROM weir.policy_batches WHERE request_id = @request_id ORDER BY first_id;

-- name: DescribeBatch :one
SELECT cardinality(b.ids)::bigint AS entries, ARRAY(SELECT DISTINCT unnest(b.queries))::text[] AS queries
FROM weir.policy_batches b WHERE b.request_id = @request_id AND b.first_id = @first_id;

-- name: FenceBatch :many
SELECT blocker::text, n::bigint FROM weir.fence_batch(@request_id::bigint, @first_id::bigint, nullif(@hold_id::bigint, 0));

-- name: MoveBatch :one
SELECT weir.move_batch(@request_id::bigint, @first_id::bigint, @apply_id::bigint)::bigint;

-- A process that is suspended or disconnected during an apply loses its locks after millis milliseconds.
-- name: LimitIdleTime :exec
SELECT set_config('idle_in_transaction_session_timeout', (@millis::bigint)::text, true);

-- Reactivated digests may lack rows for scanners added meanwhile.
-- name: RequestBackfill :exec
UPDATE weir.scanners SET backfilled = false
WHERE name = ANY (ARRAY(SELECT s.name FROM weir.scanners s ORDER BY s.name FOR NO KEY UPDATE));

-- name: NotifyScanners :exec
SELECT weir.wake_scanners();
