-- name: RecordEvent :exec
INSERT INTO weir.event_outbox (destination, type, data)
SELECT d.name, @type::text, @data::jsonb FROM weir.destinations d WHERE @type::text = ANY (d.event_types);

-- name: ListDueEvents :many
SELECT id, message_id::text AS message_id, type, created_at, data FROM weir.event_outbox
WHERE destination = @destination AND due_at <= now() ORDER BY due_at, id LIMIT @batch_size::integer;

-- name: ListEndedBursts :many
-- A burst is the undelivered events of one type and advisory. It has ended after a
-- gap of half its duration, and of at least min_gap, or when it is max_age old.
WITH ended AS (
    SELECT o.type, coalesce(o.data ->> 'id', '') AS advisory, array_agg(o.id) AS event_ids, min(o.id) AS first_id,
           count(DISTINCT coalesce(o.data ->> 'target', o.id::text)) AS subject_count
    FROM weir.event_outbox o WHERE o.destination = @destination
    GROUP BY 1, 2
    HAVING max(o.due_at) <= now() AND (
        now() - max(o.created_at) >= greatest(@min_gap::interval, (max(o.created_at) - min(o.created_at)) / 2)
        OR now() - min(o.created_at) >= @max_age::interval)
)
SELECT e.type, e.event_ids::bigint[] AS event_ids, e.subject_count::bigint AS subject_count,
       (SELECT jsonb_agg(s.data) FROM weir.event_outbox s WHERE s.id = ANY (e.event_ids[:CASE e.advisory WHEN '' THEN @sample_count::integer ELSE 1 END]))::jsonb AS samples
FROM ended e ORDER BY e.first_id;

-- name: UpdateSourceStalls :many
-- Records which sources are stalled, and returns those whose stall has just exceeded delay.
WITH stalled AS (
    SELECT unnest(@sources::text[]) AS source, unnest(@check_names::text[]) AS check_name
), recovered AS (
    DELETE FROM weir.source_stalls r WHERE (r.source, r.check_name) NOT IN (SELECT source, check_name FROM stalled)
), begun AS (
    INSERT INTO weir.source_stalls (source, check_name) SELECT source, check_name FROM stalled ON CONFLICT DO NOTHING
)
UPDATE weir.source_stalls s SET is_announced = true
WHERE (s.source, s.check_name) IN (SELECT source, check_name FROM stalled) AND NOT s.is_announced AND s.since <= now() - @delay::interval
RETURNING s.source, s.check_name;
