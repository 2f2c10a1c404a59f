-- Returns the id of a lane, and creates the lane if it does not exist.
CREATE OR REPLACE FUNCTION weir.lane(p_source text, p_platform text, p_kind text, p_scanner text, p_query text, p_priority integer)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    v_query text := CASE p_kind WHEN 'anchor' THEN p_query END;
    lane_id integer;
BEGIN
    LOOP
        SELECT l.id INTO lane_id FROM weir.lanes l
        WHERE (l.kind, l.scanner, l.source, l.platform, l.priority) = (p_kind, p_scanner, p_source, p_platform, p_priority)
          AND l.query IS NOT DISTINCT FROM v_query;
        EXIT WHEN FOUND;
        INSERT INTO weir.lanes (source, platform, kind, scanner, query, priority)
        VALUES (p_source, p_platform, p_kind, p_scanner, v_query, p_priority)
        ON CONFLICT DO NOTHING;
    END LOOP;
    RETURN lane_id;
END $$;

-- Raises the pending and deferred rows among p_ids to p_priority, and returns how many.
-- Leased digests are skipped: locking them would block their settlement during an import.
-- A due row becomes due now, so that it is ahead of every claim cursor in its new lane.
CREATE OR REPLACE FUNCTION weir.raise_priority(p_ids bigint[], p_priority integer, p_is_temporary boolean) RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    locked_ids bigint[] := ARRAY(
        SELECT t.id FROM weir.target_queue t
        WHERE t.id = ANY (p_ids) AND t.status IN ('pending', 'deferred') AND t.priority < p_priority
          AND NOT EXISTS (SELECT FROM weir.leases l WHERE l.target_id = t.id AND NOT l.anchor OFFSET 0)
        ORDER BY t.id FOR NO KEY UPDATE);
    old_lane record;
    new_lane_id integer;
BEGIN
    FOR old_lane IN
        SELECT l.*, g.ids, g.dues
        FROM (SELECT t.lane_id, array_agg(t.id) AS ids, array_agg(t.due_at) AS dues
              FROM weir.target_queue t WHERE t.id = ANY (locked_ids) GROUP BY t.lane_id) g
        JOIN weir.lanes l ON l.id = g.lane_id ORDER BY l.id
    LOOP
        new_lane_id := weir.lane(old_lane.source, old_lane.platform, old_lane.kind, old_lane.scanner, old_lane.query, p_priority);
        UPDATE weir.target_queue
        SET priority = p_priority, has_temporary_priority = p_is_temporary, lane_id = new_lane_id, due_at = greatest(due_at, v_now), updated_at = v_now
        WHERE id = ANY (old_lane.ids);
        UPDATE weir.ready r SET lane_id = new_lane_id, due_at = greatest(r.due_at, v_now)
        WHERE r.ctid = ANY (ARRAY(
            SELECT (SELECT q.ctid FROM weir.ready q WHERE (q.lane_id, q.due_at, q.target_id) = (old_lane.id, o.due_at, o.id))
            FROM unnest(old_lane.ids, old_lane.dues) o (id, due_at)));
    END LOOP;
    RETURN cardinality(locked_ids);
END $$;

-- Inserts a pending row per target and scanner (one row for an anchor) unless it
-- exists or the target has a cold row. New rows are due after p_delay. If p_raise or
-- p_priority is positive, waiting rows are raised to p_priority; otherwise a known
-- target causes no write and consumes no id. p_targets is sorted bytewise, so that
-- concurrent calls cannot deadlock. A null p_platform selects the source's platform.
-- p_is_temporary applies to p_priority, and p_image_platforms is null or parallel to p_targets.
-- Returns no row if p_source is not configured.
CREATE OR REPLACE FUNCTION weir.admit(
    p_source text, p_platform text, p_kind text, p_query text, p_priority integer, p_targets text[],
    p_raise boolean DEFAULT false, p_delay interval DEFAULT '0', p_is_temporary boolean DEFAULT false, p_image_platforms text[] DEFAULT NULL
) RETURNS TABLE (added bigint, cold bigint, raised bigint, total bigint) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    v_due_at timestamptz := v_now + p_delay;
    v_platform text;
    v_scanners text[];
    v_lanes integer[];
    new_indexes integer[];
    new_scanners integer[];
    new_dues timestamptz[];
    chained_scanners text[] := ARRAY(SELECT c.name FROM weir.scanner_settings c WHERE c.input IS NOT NULL);
    lower_priority_ids bigint[];
BEGIN
    SELECT coalesce(p_platform, s.platform),
           CASE p_kind WHEN 'anchor' THEN '{""}' ELSE ARRAY(SELECT c.name FROM weir.scanners c ORDER BY c.name) END
    INTO v_platform, v_scanners
    FROM weir.sources s WHERE s.name = p_source AND s.configured;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    SELECT array_agg(g.index) FILTER (WHERE known.cold IS NOT TRUE AND known.present IS NOT TRUE),
           array_agg(g.scanner) FILTER (WHERE known.cold IS NOT TRUE AND known.present IS NOT TRUE),
           -- A target without any row has no input yet. For other targets, the claim checks.
           array_agg(CASE WHEN known.present IS NULL AND v_scanners[g.scanner] = ANY (chained_scanners) THEN weir.get_awaiting_input_time() ELSE v_due_at END)
               FILTER (WHERE known.cold IS NOT TRUE AND known.present IS NOT TRUE),
           count(*) FILTER (WHERE known.own_cold OR (known.cold AND NOT known.present)),
           count(*),
           array_agg(known.lower_priority_id) FILTER (WHERE known.lower_priority_id IS NOT NULL)
    INTO new_indexes, new_scanners, new_dues, cold, total, lower_priority_ids
    FROM (SELECT u.*, generate_series(1, cardinality(v_scanners)) AS scanner
          FROM (SELECT unnest(p_targets) AS target, generate_series(1, cardinality(p_targets)) AS index) u) g,
    LATERAL (
        SELECT bool_or(t.scanner = v_scanners[g.scanner]) AS present, bool_or(t.status = 'cold') AS cold,
               bool_or(t.scanner = v_scanners[g.scanner] AND t.status = 'cold') AS own_cold,
               min(t.id) FILTER (WHERE t.priority < p_priority AND (p_raise OR p_priority > 0)
                                   AND t.scanner = v_scanners[g.scanner] AND t.status IN ('pending', 'deferred')) AS lower_priority_id
        FROM weir.target_queue t
        WHERE t.target = g.target AND t.source = p_source AND t.platform = v_platform AND t.kind = p_kind
    ) known;

    -- Discovery does not set p_raise: it dispatches its anchors once, after the pass.
    IF p_raise AND p_kind = 'anchor' THEN
        PERFORM pg_notify('weir_anchors', '');
    END IF;

    raised := CASE WHEN lower_priority_ids IS NULL THEN 0 ELSE weir.raise_priority(lower_priority_ids, p_priority, p_is_temporary) END;
    added := 0;
    IF new_indexes IS NOT NULL THEN
        FOR i IN 1..cardinality(v_scanners) LOOP
            v_lanes[i] := weir.lane(p_source, v_platform, p_kind, v_scanners[i], p_query, p_priority);
        END LOOP;

        WITH admitted AS (
            INSERT INTO weir.target_queue (source, platform, kind, scanner, target, query, priority, lane_id, due_at, created_at, updated_at,
                                           has_temporary_priority, image_platform)
            SELECT p_source, v_platform, p_kind, v_scanners[n.scanner], p_targets[n.index], p_query, p_priority, v_lanes[n.scanner], n.due_at, v_now, v_now,
                   p_is_temporary, nullif(p_image_platforms[n.index], '')
            FROM (SELECT unnest(new_indexes) AS index, unnest(new_scanners) AS scanner, unnest(new_dues) AS due_at) n
            ON CONFLICT ON CONSTRAINT target_queue_identity DO NOTHING
            RETURNING id, lane_id, due_at
        ), queued AS (
            INSERT INTO weir.ready (lane_id, due_at, target_id) SELECT a.lane_id, a.due_at, a.id FROM admitted a
        ), moved AS (
            INSERT INTO weir.moves (lane_id, to_status, n) SELECT a.lane_id, 'pending', count(*) FROM admitted a GROUP BY a.lane_id
            RETURNING n
        )
        SELECT coalesce(sum(m.n), 0) INTO added FROM moved m;

        IF p_kind = 'digest' THEN
            PERFORM weir.wake_scanners();
        END IF;
    END IF;
    RETURN NEXT;
END $$;
