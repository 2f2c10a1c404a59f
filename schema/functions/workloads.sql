-- Enqueues the tags p_targets (distinct, sorted bytewise) for a workload sync. It marks the
-- anchors that nothing else has enqueued, which become temporary when no cluster runs them.
CREATE OR REPLACE FUNCTION weir.enqueue_deployed_tags(p_source text, p_priority integer, p_targets text[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    permanent_ids bigint[] := ARRAY(
        SELECT t.id FROM weir.target_queue t
        WHERE t.target = ANY (p_targets) AND t.source = p_source AND t.kind = 'anchor'
          AND NOT EXISTS (SELECT FROM weir.pushed_tags p WHERE p.anchor_id = t.id AND (p.is_temporary OR p.is_deployed) OFFSET 0));
BEGIN
    PERFORM weir.enqueue(p_source, 'anchor', NULL, p_priority, p_targets, p_is_temporary => true);
    INSERT INTO weir.pushed_tags (anchor_id, retries_left, is_temporary, is_deployed, digest)
    SELECT d.id, 0, false, true, '' FROM (
        SELECT t.id FROM weir.target_queue t WHERE t.target = ANY (p_targets) AND t.source = p_source AND t.kind = 'anchor'
        EXCEPT SELECT unnest(permanent_ids)) d
    ON CONFLICT (anchor_id) DO UPDATE SET is_deployed = true;
END $$;

-- Makes the marked anchors that no cluster runs temporary. It requeues the deferred ones,
-- since a missing tag is a gap until its anchor is done.
CREATE OR REPLACE FUNCTION weir.end_undeployed_tags() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    undeployed_ids bigint[] := ARRAY(
        SELECT p.anchor_id FROM weir.pushed_tags p
        WHERE p.is_deployed AND (SELECT t.source || ' ' || t.target FROM weir.target_queue t WHERE t.id = p.anchor_id)
                                NOT IN (SELECT c.source || ' ' || c.target FROM weir.cluster_images c WHERE c.digest = ''));
BEGIN
    PERFORM weir.requeue(array_agg(t.id), NULL) FROM weir.target_queue t WHERE t.id = ANY (undeployed_ids) AND t.status = 'deferred'
    HAVING count(*) > 0;
    UPDATE weir.pushed_tags p SET is_temporary = true, is_deployed = false WHERE p.anchor_id = ANY (undeployed_ids) AND p.is_deployed;
END $$;
