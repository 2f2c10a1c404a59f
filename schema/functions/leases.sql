-- Sets the expiry of unexpired leases to p_lease from now, and returns the indexes
-- of those that it updated. Only another reservation shortens a reservation.
-- p_ids is sorted.
CREATE OR REPLACE FUNCTION weir.extend(p_anchor boolean, p_ids bigint[], p_tokens uuid[], p_lease interval, p_reserve boolean)
RETURNS integer[] LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    extended integer[];
BEGIN
    WITH updated AS (
        UPDATE weir.leases l
        SET expires_at = greatest(v_now + p_lease, CASE WHEN l.reserved AND NOT p_reserve THEN l.expires_at END),
            reserved = l.reserved OR p_reserve
        FROM unnest(p_ids, p_tokens) WITH ORDINALITY a (id, token, slot)
        WHERE l.target_id BETWEEN a.id AND a.id AND l.token = a.token AND l.anchor = p_anchor AND l.expires_at > clock_timestamp()
        RETURNING a.slot
    )
    SELECT coalesce(array_agg(u.slot), '{}') INTO extended FROM updated u;
    RETURN extended;
END $$;

-- The anchor under a live lease, if there is one. is_configured is whether the published
-- policy has its source and its query. With p_lock, no other transaction can settle or adopt
-- it until this one ends.
CREATE OR REPLACE FUNCTION weir.leased_anchor(p_id bigint, p_token uuid, p_lock boolean)
RETURNS TABLE (source text, platform text, target text, query text, priority integer, has_temporary_priority boolean,
               attempts integer, running boolean, is_configured boolean)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
#variable_conflict use_column
BEGIN
    IF p_lock THEN
        PERFORM FROM weir.leases l WHERE l.target_id = p_id AND l.token = p_token FOR NO KEY UPDATE;
        IF NOT FOUND THEN
            RETURN;
        END IF;
        PERFORM FROM weir.target_queue t WHERE t.id = p_id FOR NO KEY UPDATE;
    END IF;

    RETURN QUERY
    SELECT t.source COLLATE "default", t.platform COLLATE "default", t.target COLLATE "default", t.query, t.priority, t.has_temporary_priority, t.attempts, s.running,
           s.configured AND (t.query IS NULL OR (s.platform = t.platform AND EXISTS (
               SELECT FROM weir.source_queries q WHERE q.source = s.name AND q.query = t.query)))
    FROM weir.leases l, weir.target_queue t, weir.sources s
    WHERE l.target_id = p_id AND l.token = p_token AND l.anchor AND l.expires_at > clock_timestamp()
      AND t.id = p_id AND s.name = t.source COLLATE "default";
END $$;
