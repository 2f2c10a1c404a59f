-- The due_at of a chained scanner's row whose input has no intact report (weirtype.IsAwaitingInput).
CREATE OR REPLACE FUNCTION weir.get_awaiting_input_time() RETURNS timestamptz
LANGUAGE sql IMMUTABLE AS $$ SELECT '9999-01-01Z'::timestamptz $$;

-- The latest report of the scanner p_input for a digest, or no row.
CREATE OR REPLACE FUNCTION weir.find_input_report(p_target text, p_source text, p_platform text, p_input text)
RETURNS TABLE (report_id bigint, sha256 text, is_intact boolean) LANGUAGE sql STABLE AS $$
SELECT r.id, r.sha256, r.damaged_at IS NULL
FROM (SELECT t.id FROM weir.target_queue t
      WHERE t.target = p_target AND t.source = p_source AND t.platform = p_platform AND t.kind = 'digest' AND t.scanner = p_input COLLATE "C" OFFSET 0) i,
LATERAL (SELECT x.report_id FROM weir.latest_reports x WHERE x.target_id = i.id OFFSET 0) l,
LATERAL (SELECT x.id, x.sha256, x.damaged_at FROM weir.reports x WHERE x.id = l.report_id OFFSET 0) r
$$;

-- Synchronizes the rows p_ids with their inputs. A waiting row is due only if it has an
-- intact input or needs none. A row whose last result read another input is requeued.
-- Cold and leased rows do not change; weir.move_batch and weir.settle call this for them later.
--
-- The rows are locked before their inputs are read, and a transaction that changes an
-- input calls this after the change. So one of two concurrent callers sees the other's writes.
CREATE OR REPLACE FUNCTION weir.sync_chained_rows(p_ids bigint[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    awaiting_at timestamptz := weir.get_awaiting_input_time();
    locked_ids bigint[] := ARRAY(
        SELECT t.id FROM weir.target_queue t
        WHERE t.id = ANY (p_ids) AND t.status <> 'cold'
          AND (t.due_at = awaiting_at OR t.scanner = ANY (ARRAY(SELECT c.name FROM weir.scanner_settings c WHERE c.input IS NOT NULL)))
        ORDER BY t.id FOR NO KEY UPDATE);
    outdated_ids bigint[];
    has_due_rows boolean;
BEGIN
    IF cardinality(locked_ids) = 0 THEN
        RETURN;
    END IF;
    WITH chained AS MATERIALIZED (
        SELECT t.id, t.lane_id, t.due_at, t.status, i.report_id, i.is_intact, c.input IS NOT NULL AND i.is_intact IS NOT TRUE AS lacks_input
        FROM weir.target_queue t
        LEFT JOIN weir.scanner_settings c ON c.name = t.scanner COLLATE "default"
        LEFT JOIN LATERAL weir.find_input_report(t.target, t.source, t.platform, c.input) i ON true
        WHERE t.id = ANY (locked_ids)
    ), rescheduled AS (
        UPDATE weir.ready r SET due_at = CASE r.due_at WHEN awaiting_at THEN v_now ELSE awaiting_at END
        WHERE r.ctid = ANY (ARRAY(
            SELECT (SELECT q.ctid FROM weir.ready q WHERE (q.lane_id, q.due_at, q.target_id) = (c.lane_id, c.due_at, c.id))
            FROM chained c WHERE c.lacks_input <> (c.due_at = awaiting_at)))
        RETURNING r.target_id, r.due_at
    ), updated AS (
        UPDATE weir.target_queue t SET due_at = r.due_at FROM rescheduled r WHERE t.id BETWEEN r.target_id AND r.target_id
    )
    SELECT array_agg(c.id), EXISTS (SELECT FROM rescheduled r WHERE r.due_at = v_now) INTO outdated_ids, has_due_rows
    FROM chained c
    WHERE c.is_intact AND c.status <> 'pending' AND c.report_id IS DISTINCT FROM (
        SELECT r.input_report_id FROM weir.results r WHERE r.target_id = c.id ORDER BY r.finished_at DESC LIMIT 1);

    IF outdated_ids IS NOT NULL THEN
        -- No stale_before: a scan of the same content and input in another repository still applies.
        PERFORM weir.requeue(outdated_ids, NULL);
    END IF;
    IF has_due_rows THEN
        PERFORM weir.wake_scanners();
    END IF;
END $$;

-- Runs weir.sync_chained_rows on the rows p_ids and on the rows whose input they are.
CREATE OR REPLACE FUNCTION weir.advance_chains(p_ids bigint[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    PERFORM weir.sync_chained_rows(p_ids || ARRAY(
        SELECT d.id FROM weir.target_queue t
        JOIN weir.scanner_settings c ON c.input = t.scanner COLLATE "default",
        LATERAL (SELECT o.id FROM weir.target_queue o
                 WHERE o.target = t.target AND o.source = t.source AND o.platform = t.platform AND o.kind = t.kind
                   AND o.scanner = c.name COLLATE "C" OFFSET 0) d
        WHERE t.id = ANY (p_ids)));
END $$;

-- Locks the entries in weir.ready of up to p_limit due rows of a chained lane that have an
-- intact input, from a position on, and returns those rows with their inputs. A due row
-- can lack one after a rescan, a config change or damage; such rows are rescheduled here,
-- a bounded number per call. Like a claim, it skips locked rows.
CREATE OR REPLACE FUNCTION weir.lock_chained_claims(
    p_lane integer, p_input text, p_now timestamptz, p_from_due timestamptz, p_from_id bigint, p_limit integer,
    OUT target_ids bigint[], OUT report_ids bigint[], OUT sha256s text[]
) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
AS $$
DECLARE
    max_batch_count CONSTANT integer := 10;
    batch_size integer := p_limit;
    lacking_ids bigint[];
BEGIN
    FOR batch_number IN 1..max_batch_count LOOP
        SELECT coalesce(array_agg(d.target_id) FILTER (WHERE i.is_intact), '{}'), array_agg(i.report_id) FILTER (WHERE i.is_intact),
               array_agg(i.sha256) FILTER (WHERE i.is_intact), array_agg(d.target_id) FILTER (WHERE i.is_intact IS NOT TRUE)
        INTO target_ids, report_ids, sha256s, lacking_ids
        FROM (
            SELECT r.target_id FROM weir.ready r
            WHERE r.lane_id = p_lane AND r.due_at <= p_now AND (r.due_at, r.target_id) >= (p_from_due, p_from_id)
            ORDER BY r.due_at, r.target_id LIMIT batch_size FOR UPDATE SKIP LOCKED) d
        JOIN weir.target_queue t ON t.id BETWEEN d.target_id AND d.target_id
        LEFT JOIN LATERAL weir.find_input_report(t.target, t.source, t.platform, p_input) i ON true;
        EXIT WHEN lacking_ids IS NULL;

        PERFORM weir.sync_chained_rows(ARRAY(SELECT t.id FROM weir.target_queue t WHERE t.id = ANY (lacking_ids) FOR NO KEY UPDATE SKIP LOCKED));
        EXIT WHEN cardinality(target_ids) >= p_limit;
        batch_size := p_limit + 1000;
    END LOOP;
END $$;
