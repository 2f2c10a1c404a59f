-- When a row was last changed or requeued. Enqueuing a tag whose anchor is
-- already pending sets only stale_before.
CREATE OR REPLACE FUNCTION weir.row_version(p_updated_at timestamptz, p_stale_before timestamptz) RETURNS timestamptz
LANGUAGE sql IMMUTABLE AS $$ SELECT greatest(p_updated_at, p_stale_before) $$;

-- Locks one batch's rows and removes them from weir.ready until the transaction ends, and
-- counts by cause those that may not be moved. p_hold_id is the apply that a
-- reactivation reverses, or null.
--
-- Enqueues and passes lock target_queue rows in several statements, hence in no overall
-- order, so this never waits for one: a locked row is 'busy'. It may wait for a
-- ready entry, which only a claim can lock, and a claim never blocks.
CREATE OR REPLACE FUNCTION weir.fence_batch(p_request_id bigint, p_first_id bigint, p_hold_id bigint)
RETURNS TABLE (blocker text, n bigint) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    request weir.policy_requests;
    b weir.policy_batches;
    locked_ids bigint[];
BEGIN
    SELECT * INTO STRICT request FROM weir.policy_requests WHERE id = p_request_id;
    SELECT * INTO STRICT b FROM weir.policy_batches WHERE request_id = p_request_id AND first_id = p_first_id;

    locked_ids := ARRAY(SELECT t.id FROM weir.target_queue t WHERE t.id = ANY (b.ids) FOR NO KEY UPDATE SKIP LOCKED);
    IF p_hold_id IS NULL THEN
        WITH unqueued AS (
            DELETE FROM weir.ready r WHERE r.ctid = ANY (ARRAY(
                SELECT (SELECT q.ctid FROM weir.ready q WHERE (q.lane_id, q.due_at, q.target_id) = (t.lane_id, t.due_at, t.id))
                FROM weir.target_queue t WHERE t.id = ANY (locked_ids)))
            RETURNING r.target_id
        )
        SELECT coalesce(array_agg(u.target_id), '{}') INTO locked_ids FROM unqueued u;
    END IF;

    -- A new statement, so that it sees whatever was committed before the locks were acquired.
    RETURN QUERY
    SELECT x.blocker, count(*) FROM (
        SELECT CASE
            WHEN f.fence IS NOT NULL THEN f.fence
            WHEN (t.source, t.platform, t.kind, t.query, weir.row_version(t.updated_at, t.stale_before), coalesce(t.hold_event_id, 0))
                 IS DISTINCT FROM (request.source, request.platform, e.kind, e.query, e.version, e.event) THEN 'changed'
            WHEN e.status IS DISTINCT FROM CASE WHEN p_hold_id IS NULL THEN t.status ELSE (
                     SELECT CASE WHEN h.apply_id = p_hold_id THEN h.from_status END FROM weir.policy_events h WHERE h.id = e.event
                 ) END THEN 'changed'
            WHEN e.id NOT IN (SELECT unnest(locked_ids)) THEN 'busy'
        END AS blocker
        FROM unnest(b.ids, b.kinds, b.statuses, b.versions, b.queries, b.events) e (id, kind, status, version, query, event)
        LEFT JOIN weir.target_queue t ON t.id BETWEEN e.id AND e.id
        LEFT JOIN LATERAL (SELECT c.fence FROM weir.fences c WHERE c.target_id = e.id OFFSET 0) f ON true
        OFFSET 0
    ) x
    WHERE x.blocker IS NOT NULL
    GROUP BY x.blocker;
END $$;

-- Moves into or out of cold the rows of a batch in which fence_batch found no
-- blocker, each with its event. Returns how many.
CREATE OR REPLACE FUNCTION weir.move_batch(p_request_id bigint, p_first_id bigint, p_apply_id bigint) RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    b weir.policy_batches;
    total bigint;
BEGIN
    SELECT * INTO STRICT b FROM weir.policy_batches WHERE request_id = p_request_id AND first_id = p_first_id;

    WITH logged AS (
        INSERT INTO weir.policy_events (apply_id, target_id, prior_updated_at, reverses_id, from_status, to_status, query)
        SELECT p_apply_id, t.id, t.updated_at, t.hold_event_id, t.status, CASE t.status WHEN 'cold' THEN e.status ELSE 'cold' END, t.query
        FROM unnest(b.ids, b.statuses) e (id, status) JOIN weir.target_queue t ON t.id BETWEEN e.id AND e.id
        RETURNING id, target_id, from_status, to_status
    ), changed AS (
        UPDATE weir.target_queue t
        SET status = l.to_status, hold_event_id = CASE l.to_status WHEN 'cold' THEN l.id END, updated_at = v_now
        FROM logged l WHERE t.id BETWEEN l.target_id AND l.target_id
        RETURNING t.id, t.lane_id, t.due_at, l.from_status, l.to_status
    ), queued AS (
        INSERT INTO weir.ready (lane_id, due_at, target_id) SELECT c.lane_id, c.due_at, c.id FROM changed c WHERE c.to_status <> 'cold'
    ), moved AS (
        INSERT INTO weir.moves (lane_id, from_status, to_status, n)
        SELECT c.lane_id, c.from_status, c.to_status, count(*) FROM changed c GROUP BY c.lane_id, c.from_status, c.to_status
        RETURNING n
    )
    SELECT coalesce(sum(m.n), 0) INTO total FROM moved m;
    PERFORM weir.sync_chained_rows(b.ids);
    RETURN total;
END $$;
