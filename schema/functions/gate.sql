-- Starts a gate's work on p_targets, which are of one source and kind, distinct and sorted
-- bytewise. A tag is resolved again, and so is a digest whose content is not final. A
-- digest of a source with a registry is pinned for p_holder until p_until.
CREATE OR REPLACE FUNCTION weir.start_gate(p_source text, p_kind text, p_targets text[], p_priority integer, p_holder text, p_until timestamptz)
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    settings weir.sources;
    known_anchor_ids bigint[];
BEGIN
    SELECT * INTO STRICT settings FROM weir.sources s WHERE s.name = p_source;
    known_anchor_ids := ARRAY(
        SELECT t.id FROM weir.target_queue t
        WHERE t.target = ANY (p_targets) AND t.source = p_source AND t.platform = settings.platform AND t.kind = 'anchor'
          AND NOT weir.is_digest_resolved(t.source, t.target));
    PERFORM weir.requeue(known_anchor_ids, clock_timestamp());

    IF p_kind = 'digest' AND settings.registry IS NOT NULL THEN
        PERFORM weir.pin_digests(p_source, p_holder, p_until, NULL, p_priority, p_targets);
        RETURN;
    END IF;
    PERFORM weir.admit(p_source, NULL, p_kind, NULL, p_priority, p_targets, p_raise => true, p_is_temporary => true);
    -- A new tag anchor is temporary, so that each CI build does not add a periodic request or a permanent gap.
    INSERT INTO weir.pushed_tags (anchor_id, retries_left, is_temporary, digest)
    SELECT t.id, 0, true, '' FROM weir.target_queue t
    WHERE t.target = ANY (p_targets) AND t.source = p_source AND t.kind = 'anchor' AND t.id <> ALL (known_anchor_ids)
      AND t.platform = settings.platform
    ON CONFLICT DO NOTHING;
END $$;
