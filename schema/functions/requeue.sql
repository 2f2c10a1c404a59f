-- Requeues rows. Work that began before p_stale_before no longer satisfies them. Done,
-- failed and deferred rows become pending with attempts = 0; a leased row becomes pending
-- when its lease is settled; a cold row is skipped. Returns how many became pending now.
CREATE OR REPLACE FUNCTION weir.requeue(p_ids bigint[], p_stale_before timestamptz) RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    done_ids bigint[];
    failed_ids bigint[];
    waiting_ids bigint[];
    deferred_ids bigint[];
    temporary_ids bigint[];
    requeued_count bigint;
BEGIN
    SELECT array_agg(t.id) FILTER (WHERE t.status = 'done'), array_agg(t.id) FILTER (WHERE t.status = 'failed'),
           array_agg(t.id) FILTER (WHERE t.status IN ('pending', 'deferred')),
           array_agg(t.id) FILTER (WHERE t.status IN ('done', 'failed') AND t.has_temporary_priority)
    INTO done_ids, failed_ids, waiting_ids, temporary_ids
    FROM (SELECT id, status, has_temporary_priority FROM weir.target_queue WHERE id = ANY (p_ids) AND status <> 'cold' ORDER BY id FOR NO KEY UPDATE) t;

    -- So that rescans do not delay new pushes. A sync or gate raises its own rows again.
    IF temporary_ids IS NOT NULL THEN
        UPDATE weir.target_queue t
        SET priority = 0, has_temporary_priority = false,
            lane_id = (SELECT weir.lane(l.source, l.platform, l.kind, l.scanner, l.query, 0) FROM weir.lanes l WHERE l.id = t.lane_id)
        WHERE t.id = ANY (temporary_ids);
    END IF;
    DELETE FROM weir.revisits WHERE target_id = ANY (done_ids || failed_ids || waiting_ids);
    -- A deferred row without an entry in weir.ready is leased.
    WITH marked AS (
        UPDATE weir.target_queue t SET stale_before = greatest(t.stale_before, p_stale_before) WHERE t.id = ANY (waiting_ids)
        RETURNING t.id, t.status, t.lane_id, t.due_at
    ), dequeued AS (
        DELETE FROM weir.ready r WHERE r.ctid = ANY (ARRAY(
            SELECT (SELECT q.ctid FROM weir.ready q WHERE (q.lane_id, q.due_at, q.target_id) = (m.lane_id, m.due_at, m.id))
            FROM marked m WHERE m.status = 'deferred'))
        RETURNING r.target_id
    )
    SELECT array_agg(d.target_id) INTO deferred_ids FROM dequeued d;

    WITH reset AS (
        UPDATE weir.target_queue t
        SET status = 'pending', attempts = 0, due_at = v_now, updated_at = v_now, stale_before = greatest(t.stale_before, p_stale_before)
        FROM (VALUES ('done', done_ids), ('failed', failed_ids), ('deferred', deferred_ids)) prior (status, ids)
        WHERE t.id = ANY (prior.ids)
        RETURNING t.id, t.lane_id, prior.status
    ), queued AS (
        INSERT INTO weir.ready (lane_id, due_at, target_id) SELECT r.lane_id, v_now, r.id FROM reset r
    ), moved AS (
        INSERT INTO weir.moves (lane_id, from_status, to_status, n)
        SELECT r.lane_id, r.status, 'pending', count(*) FROM reset r GROUP BY r.lane_id, r.status
    )
    SELECT count(*) INTO requeued_count FROM reset;

    IF requeued_count > 0 THEN
        PERFORM weir.wake_scanners();
    END IF;
    RETURN requeued_count;
END $$;
