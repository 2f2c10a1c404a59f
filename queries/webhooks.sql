-- name: AdmitRegistryEvents :many
SELECT weir.admit_registry_event(@source::text, e.repository, e.tag, e.digest, e.is_delete, nullif(e.query, ''), e.is_filtered)::text AS outcome
FROM (SELECT unnest(@repositories::text[]) AS repository, unnest(@tags::text[]) AS tag, unnest(@digests::text[]) AS digest,
             unnest(@are_deletes::boolean[]) AS is_delete, unnest(@queries::text[]) AS query, unnest(@are_filtered::boolean[]) AS is_filtered) e;

-- name: ListKnownRepositories :many
SELECT t.target FROM weir.target_queue t WHERE t.target = ANY (@repositories::text[]) AND t.source = @source::text AND t.kind = 'anchor';

-- name: DecrementPushRetries :exec
UPDATE weir.pushed_tags SET retries_left = retries_left - 1 WHERE anchor_id = @anchor_id AND retries_left > 0;

-- name: AddWebhookCounts :exec
-- outcomes is sorted, so that concurrent calls cannot deadlock.
INSERT INTO weir.webhook_counts AS c (source, outcome, shard, event_count, last_at, detail)
SELECT @source::text, unnest(@outcomes::text[]), pg_backend_pid() % 8, unnest(@event_counts::bigint[]), clock_timestamp(), @detail::text
ON CONFLICT (source, outcome, shard) DO UPDATE
SET event_count = c.event_count + excluded.event_count, last_at = excluded.last_at, detail = excluded.detail;

-- name: ListWebhookCounts :many
SELECT c.source, c.outcome, sum(c.event_count)::bigint AS event_count, max(c.last_at)::timestamptz AS last_at,
       (array_agg(c.detail ORDER BY c.last_at DESC))[1]::text AS detail
FROM weir.webhook_counts c
GROUP BY c.source, c.outcome ORDER BY c.source, 4;
