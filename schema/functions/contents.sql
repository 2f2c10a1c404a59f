-- Requests, for each live claim, the lease on its content in p_digests. The
-- state is 'granted'; 'scanned', with a result that is fresh enough for the row;
-- or 'busy' or 'submitted', with a retry delay. A stale claim gets no row.
CREATE OR REPLACE FUNCTION weir.acquire_contents(p_ids bigint[], p_tokens uuid[], p_digests text[])
RETURNS TABLE (slot integer, state text, result text, wait interval) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
#variable_conflict use_column
DECLARE
    v_now timestamptz := clock_timestamp();
    granted integer[];
    others integer[];
    claim record;
    held weir.contents;
    held_since timestamptz;
BEGIN
    PERFORM FROM weir.leases l WHERE l.target_id = ANY (p_ids) ORDER BY l.target_id FOR NO KEY UPDATE;

    -- Most content is new, and is granted in one statement.
    WITH asked AS MATERIALIZED (
        SELECT a.slot::integer, a.id, a.token, a.digest COLLATE "C", t.scanner, l.input_report_id
        FROM unnest(p_ids, p_tokens, p_digests) WITH ORDINALITY a (id, token, digest, slot)
        JOIN weir.leases l ON l.target_id BETWEEN a.id AND a.id AND l.token = a.token AND NOT l.anchor AND l.expires_at > v_now
        JOIN weir.target_queue t ON t.id BETWEEN a.id AND a.id
        ORDER BY 4, 5
    ), added AS (
        INSERT INTO weir.contents (digest, scanner, state, target_id, token, input_report_id)
        SELECT a.digest, a.scanner, 'leased', a.id, a.token, a.input_report_id FROM asked a
        ON CONFLICT DO NOTHING
        RETURNING target_id, digest
    ), recorded AS (
        UPDATE weir.leases l SET content = n.digest, same_as = NULL, scanned_at = NULL, report_id = NULL
        FROM added n WHERE l.target_id BETWEEN n.target_id AND n.target_id
    )
    SELECT array_agg(a.slot) FILTER (WHERE a.added), array_agg(a.slot) FILTER (WHERE NOT a.added) INTO granted, others
    FROM (SELECT q.slot, (q.id, q.digest) IN (SELECT n.target_id, n.digest FROM added n) AS added FROM asked q) a;
    RETURN QUERY SELECT unnest(granted), 'granted', '', interval '0';

    FOREACH slot IN ARRAY coalesce(others, '{}') LOOP
        SELECT t.id, p_tokens[acquire_contents.slot] AS token, p_digests[acquire_contents.slot] AS digest, t.scanner,
               (SELECT l.input_report_id FROM weir.leases l WHERE l.target_id = t.id) AS input_report_id,
               greatest(t.stale_before, v_now - weir.get_rescan_interval(t.source, t.scanner), '-infinity') AS stale_before
        INTO claim FROM weir.target_queue t WHERE t.id = p_ids[acquire_contents.slot];
        SELECT * INTO held FROM weir.contents c WHERE c.digest = claim.digest AND c.scanner = claim.scanner FOR NO KEY UPDATE;
        SELECT l.claimed_at INTO held_since FROM weir.leases l
        WHERE l.target_id = held.target_id AND l.token = held.token AND l.token <> claim.token AND l.expires_at > v_now;

        result := '';
        wait := '0';
        IF held.state = 'scanned' AND held.scanned_at > claim.stale_before AND held.input_report_id IS NOT DISTINCT FROM claim.input_report_id
           AND (held.report_id IS NULL OR EXISTS (
            SELECT FROM weir.reports r WHERE r.id = held.report_id AND r.damaged_at IS NULL)) THEN
            state := 'scanned';
            result := coalesce(held.result::text, '');
            UPDATE weir.leases SET content = NULL, same_as = held.target_id, scanned_at = held.scanned_at, report_id = held.report_id
            WHERE target_id = claim.id;
        ELSIF held.state = 'submitted' AND held.expires_at > v_now THEN
            state := 'submitted';
            wait := least(held.expires_at - v_now, '1 minute');
        ELSIF held.state = 'leased' AND held_since IS NOT NULL THEN
            state := 'busy';
            wait := least(greatest((v_now - held_since) / 2, '500 milliseconds'), '1 minute');
        ELSE
            state := 'granted';
            UPDATE weir.contents c
            SET state = 'leased', target_id = claim.id, token = claim.token, expires_at = NULL, scanned_at = NULL, result = NULL,
                report_id = NULL, input_report_id = claim.input_report_id
            WHERE c.digest = claim.digest AND c.scanner = claim.scanner;
            UPDATE weir.leases SET content = claim.digest, same_as = NULL, scanned_at = NULL, report_id = NULL WHERE target_id = claim.id;
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;

-- Copies the done results of the rows p_ids to the contents p_digests that they leased.
CREATE OR REPLACE FUNCTION weir.publish_contents(p_digests text[], p_ids bigint[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    UPDATE weir.contents c SET state = 'scanned', expires_at = NULL, scanned_at = r.finished_at, result = r.result, report_id = r.report_id
    FROM (
        SELECT h.digest, r.token, r.finished_at, r.result, r.report_id FROM unnest(p_digests, p_ids) h (digest, id)
        JOIN weir.results r ON r.target_id BETWEEN h.id AND h.id AND r.outcome = 'done'
        ORDER BY h.digest COLLATE "C"
    ) r
    WHERE c.digest BETWEEN r.digest AND r.digest AND c.token = r.token AND c.state = 'leased';
END $$;
