-- name: PublishDestination :exec
-- A changed config ends the backoff.
INSERT INTO weir.destinations (name, event_types, min_severity) VALUES (@name, @event_types, @min_severity)
ON CONFLICT (name) DO UPDATE SET
    event_types = excluded.event_types, min_severity = excluded.min_severity,
    next_attempt_at = now(), failure_count = 0;

-- name: DeleteOtherDestinations :exec
-- Also makes the failed events of the remaining destinations due.
WITH deleted AS (
    DELETE FROM weir.destinations WHERE name <> ALL (coalesce(@names::text[], '{}'))
), retried AS (
    UPDATE weir.event_outbox SET due_at = now() WHERE destination = ANY (@names::text[]) AND failure IS NOT NULL
)
DELETE FROM weir.event_outbox WHERE destination <> ALL (coalesce(@names::text[], '{}'));

-- name: ListDueDestinations :many
SELECT d.name FROM weir.destinations d
WHERE d.next_attempt_at <= now() AND (SELECT min(o.due_at) FROM weir.event_outbox o WHERE o.destination = d.name) <= now();

-- name: RecordDeliveryFailure :exec
WITH failed AS (
    UPDATE weir.event_outbox o
    SET failure = @failure::text, failure_count = o.failure_count + 1, due_at = now() + weir.backoff(o.failure_count + 1, '1 second', @max_backoff::interval)
    WHERE o.id = ANY (@event_ids::bigint[])
)
UPDATE weir.destinations d
SET failure_count = d.failure_count + 1,
    next_attempt_at = now() + greatest(weir.backoff(d.failure_count + 1, '1 second', @max_backoff::interval), @retry_after::interval)
WHERE d.name = @name;

-- name: RecordDeliverySuccess :exec
WITH delivered AS (
    DELETE FROM weir.event_outbox WHERE id = ANY (@event_ids::bigint[])
)
UPDATE weir.destinations SET failure_count = 0 WHERE name = @name AND failure_count > 0;

-- name: ListFailingDestinations :many
SELECT d.name, f.failure::text AS failure, f.created_at AS failing_since
FROM weir.destinations d
CROSS JOIN LATERAL (
    SELECT o.failure, min(o.created_at) OVER ()::timestamptz AS created_at FROM weir.event_outbox o
    WHERE o.destination = d.name AND o.failure IS NOT NULL ORDER BY o.due_at DESC LIMIT 1
) f
ORDER BY d.name;
