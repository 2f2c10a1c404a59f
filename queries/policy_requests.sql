-- name: OpenRequest :one
INSERT INTO weir.policy_requests (hash, reverses, source, platform, query_policy_hash, actor, reason, expires_at)
VALUES (@hash, nullif(@reverses::text, ''), @source, @platform, @query_policy_hash, @actor, @reason, now() + @lease::interval)
RETURNING id;

-- name: StageBatch :execrows
WITH renewed AS (
    UPDATE weir.policy_requests r SET entries = r.entries + cardinality(@ids::bigint[]), expires_at = now() + @lease::interval
    WHERE r.id = @request_id::bigint AND r.state = 'staging'
    RETURNING r.id
)
INSERT INTO weir.policy_batches (request_id, first_id, ids, kinds, statuses, versions, queries, events)
SELECT r.id, (@ids::bigint[])[1], @ids::bigint[], @kinds::text[], @statuses::text[], @versions::timestamptz[], @queries::text[], @events::bigint[]
FROM renewed r;

-- name: QueueRequest :execrows
UPDATE weir.policy_requests SET state = 'queued', expires_at = now() + @lease::interval WHERE id = @id AND state = 'staging';

-- name: StartRequest :one
UPDATE weir.policy_requests SET state = 'running', expires_at = now() + @lease::interval
WHERE id = @id AND state = 'queued' AND expires_at > now()
RETURNING *;

-- name: RenewRequest :execrows
UPDATE weir.policy_requests SET expires_at = now() + @lease::interval WHERE id = @id AND state = 'running';

-- name: EndRequest :execrows
UPDATE weir.policy_requests SET state = @state, refusal = @refusal, expires_at = NULL WHERE id = @id AND expires_at IS NOT NULL;

-- name: ReadRequest :one
SELECT state, entries, refusal, coalesce(expires_at <= now(), false)::boolean AS expired FROM weir.policy_requests WHERE id = @id;

-- The three cleanup statements skip locked rows, so that no apply blocks them.
-- name: InterruptExpiredRequests :exec
UPDATE weir.policy_requests SET state = 'interrupted', expires_at = NULL
WHERE id IN (SELECT l.id FROM weir.policy_requests l WHERE l.expires_at <= now() FOR NO KEY UPDATE SKIP LOCKED);

-- name: DropFinishedBatches :exec
DELETE FROM weir.policy_batches WHERE (request_id, first_id) IN (
    SELECT b.request_id, b.first_id FROM weir.policy_batches b JOIN weir.policy_requests r ON r.id = b.request_id
    WHERE r.expires_at IS NULL FOR UPDATE OF b SKIP LOCKED);

-- name: PruneRequests :exec
DELETE FROM weir.policy_requests WHERE id IN (
    SELECT o.id FROM weir.policy_requests o WHERE o.expires_at IS NULL AND o.requested_at < now() - @keep::interval FOR UPDATE SKIP LOCKED);
