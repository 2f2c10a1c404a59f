-- name: GetBackfillState :one
SELECT (EXISTS (SELECT FROM weir.scanners WHERE NOT backfilled) OR EXISTS (SELECT FROM weir.sources WHERE NOT revisits_filled))::boolean AS requested,
       coalesce((SELECT round FROM weir.backfill), 0)::bigint AS round,
       coalesce((SELECT after_id FROM weir.backfill), 0)::bigint AS after_id,
       coalesce((SELECT last_id FROM weir.backfill), 0)::bigint AS last_id;

-- name: SetShortLockTimeout :exec
SET LOCAL lock_timeout = '100ms';

-- Every admission reads weir.scanners and every settlement writes weir.leases, so
-- these locks wait for the transactions that may have used an older config.
-- name: LockScanners :exec
LOCK TABLE weir.scanners IN ACCESS EXCLUSIVE MODE;

-- name: LockLeases :exec
LOCK TABLE weir.leases IN SHARE MODE;

-- name: StartBackfill :exec
WITH scanners AS (
    UPDATE weir.scanners SET backfilled = true WHERE NOT backfilled
), sources AS (
    UPDATE weir.sources SET revisits_filled = true WHERE NOT revisits_filled
)
INSERT INTO weir.backfill (after_id, last_id) SELECT 0, coalesce(max(id), 0) FROM weir.target_queue
ON CONFLICT (one) DO UPDATE SET round = backfill.round + 1, after_id = 0, last_id = excluded.last_id;

-- name: AdvanceBackfill :exec
UPDATE weir.backfill SET after_id = @to_id::bigint WHERE round = @round::bigint AND after_id < @to_id::bigint;

-- The digests in a range of ids that have no cold row and lack a scanner's row. A
-- target is reported once, with the attribution of its oldest row. A superseded one
-- may have been deleted from its registry; the resolver adds its rows if a tag returns to it.
-- name: ListDigestsWithMissingRows :many
SELECT t.source, t.platform, coalesce(t.query, '')::text AS query, t.priority, t.has_temporary_priority,
       array_agg(t.target)::text[] AS targets, sum(siblings.missing_count)::bigint AS missing_count
FROM weir.target_queue t
JOIN weir.sources s ON s.name = t.source AND s.configured,
LATERAL (
    SELECT min(o.id) AS oldest, bool_or(o.status = 'cold') AS cold,
           (SELECT count(*) FROM weir.scanners) - count(*) FILTER (WHERE o.scanner IN (SELECT name FROM weir.scanners)) AS missing_count
    FROM weir.target_queue o
    WHERE o.target = t.target AND o.source = t.source AND o.platform = t.platform AND o.kind = 'digest'
) siblings
WHERE t.id > @after_id::bigint AND t.id <= @last_id::bigint AND t.kind = 'digest' AND (t.target ~ s.exclude_pattern) IS NOT TRUE
  AND CASE WHEN siblings.oldest = t.id AND NOT siblings.cold AND siblings.missing_count > 0 THEN NOT weir.is_superseded(t.source, t.target) END
GROUP BY t.source, t.platform, t.query, t.priority, t.has_temporary_priority;

-- name: SyncChainedRows :exec
SELECT weir.sync_chained_rows(ARRAY(SELECT t.id FROM weir.target_queue t WHERE t.id > @after_id::bigint AND t.id <= @last_id::bigint));
