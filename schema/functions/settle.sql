-- Ends claims, and returns the indexes of the acknowledgements that it rejects.
-- 'expired' is accepted only for an expired lease and the other outcomes only for a
-- live one. Repeating an accepted acknowledgement of a digest is accepted and
-- changes nothing. p_ids is sorted; the arrays after p_tokens may be short, and a missing
-- outcome is 'done'. An empty p_delivered_by means the database user. p_reports holds SHA-256s or empty text;
-- an acknowledgement that names a report that is not stored intact is rejected.
CREATE OR REPLACE FUNCTION weir.settle(
    p_anchor boolean, p_ids bigint[], p_tokens uuid[], p_outcomes text[], p_results text[], p_delays interval[],
    p_delivered_by text DEFAULT NULL, p_reports text[] DEFAULT '{}'
) RETURNS integer[] LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    v_delivered_by text := CASE p_delivered_by WHEN '' THEN 'database:' || session_user ELSE p_delivered_by END;
    fence_tokens uuid[] := p_tokens;
    ack_report_ids bigint[];
    -- One element per ended lease. slots holds the indexes of their acknowledgements.
    slots integer[];
    ids bigint[];
    claim_times timestamptz[];
    -- One element per ended lease that held content.
    content_ids bigint[];
    contents text[];
    waiting_ids bigint[];
    revisited_ids bigint[];
    has_reports boolean;
    has_shared_scans boolean;
    has_chains boolean;
    has_destinations boolean;
    rescanned_scanners text[];
    revisited_sources text[];
BEGIN
    SELECT bool_or(c.input IS NOT NULL), array_agg(c.name) FILTER (WHERE c.rescan_interval > '0'), EXISTS (SELECT FROM weir.destinations),
           ARRAY(SELECT s.name FROM weir.sources s WHERE CASE WHEN p_anchor THEN s.refresh_interval ELSE s.rescan_interval END IS NOT NULL)
    INTO has_chains, rescanned_scanners, has_destinations, revisited_sources FROM weir.scanner_settings c;
    IF cardinality(p_reports) > 0 THEN
        SELECT array_agg(r.id ORDER BY a.slot),
               array_agg(CASE WHEN a.sha256 <> '' AND r.id IS NULL THEN NULL ELSE a.token END ORDER BY a.slot)
        INTO ack_report_ids, fence_tokens
        FROM unnest(p_tokens, p_reports) WITH ORDINALITY a (token, sha256, slot)
        LEFT JOIN LATERAL (SELECT x.id FROM weir.reports x WHERE x.sha256 = a.sha256 AND x.damaged_at IS NULL FOR KEY SHARE) r ON true;
    END IF;

    WITH ended AS (
        DELETE FROM weir.leases l USING weir.list_id_ranges(p_ids) r
        WHERE l.target_id BETWEEN r.first_id AND r.last_id AND l.target_id % r.step = r.first_id % r.step AND l.anchor = p_anchor
          AND l.token = fence_tokens[l.target_id / r.step + r.index_offset]
          AND (l.expires_at > clock_timestamp()) = (p_outcomes[l.target_id / r.step + r.index_offset] IS DISTINCT FROM 'expired')
        RETURNING (l.target_id / r.step + r.index_offset)::integer AS slot, l.target_id, l.token, l.attempt, l.claimed_at, l.owner, l.content,
                  l.same_as, l.scanned_at, l.report_id, l.input_report_id
    ), recorded AS (
        INSERT INTO weir.results (target_id, claimed_at, finished_at, token, attempt, outcome, owner, result, same_as, scanned_at,
                                  report_id, input_report_id, delivered_by)
        SELECT e.target_id, e.claimed_at, v_now, e.token, e.attempt, coalesce(p_outcomes[e.slot], 'done'), e.owner, nullif(p_results[e.slot], '')::json,
               e.same_as, e.scanned_at, coalesce(ack_report_ids[e.slot], CASE WHEN p_outcomes[e.slot] <> 'done' THEN NULL ELSE e.report_id END),
               e.input_report_id, v_delivered_by
        FROM ended e WHERE NOT p_anchor
    )
    SELECT coalesce(array_agg(e.slot), '{}'), array_agg(e.target_id), array_agg(e.claimed_at),
           array_agg(e.target_id) FILTER (WHERE e.content IS NOT NULL), array_agg(e.content) FILTER (WHERE e.content IS NOT NULL),
           ack_report_ids IS NOT NULL OR count(e.report_id) > 0, count(e.scanned_at) > 0
    INTO slots, ids, claim_times, content_ids, contents, has_reports, has_shared_scans
    FROM ended e;

    WITH settled AS (
        UPDATE weir.target_queue t
        SET updated_at = v_now, (attempts, status, due_at) = (
            SELECT CASE WHEN e.is_released THEN t.attempts WHEN e.is_stale THEN 0 ELSE t.attempts + 1 END,
                   CASE WHEN e.is_released THEN CASE WHEN e.delay > '0' THEN 'deferred' ELSE 'pending' END
                        WHEN e.is_stale THEN 'pending'
                        WHEN e.outcome IN ('done', 'failed') THEN e.outcome
                        ELSE (weir.after_failure(t.source, p_anchor, t.attempts + 1, e.outcome, e.delay)).status END,
                   CASE WHEN e.is_released THEN v_now + coalesce(e.delay, '0')
                        WHEN e.is_stale THEN v_now
                        WHEN e.outcome IN ('done', 'failed') THEN t.due_at
                        ELSE coalesce(v_now + (weir.after_failure(t.source, p_anchor, t.attempts + 1, e.outcome, e.delay)).delay, t.due_at) END
            FROM (SELECT coalesce(p_outcomes[slots[i]], 'done') AS outcome, p_outcomes[slots[i]] = 'released' AS is_released, p_delays[slots[i]] AS delay,
                         t.stale_before IS NOT NULL AND t.stale_before > claim_times[i] AS is_stale
                  FROM (SELECT t.id / r.step + r.index_offset AS i) element) e)
        FROM weir.list_id_ranges(ids) r
        WHERE t.id BETWEEN r.first_id AND r.last_id AND t.id % r.step = r.first_id % r.step
        RETURNING t.id, t.lane_id, t.status, t.scanner = ANY (rescanned_scanners) OR t.source = ANY (revisited_sources) AS has_interval
    ), summary AS (
        SELECT array_agg(s.lane_id) AS lane_ids, array_agg(s.status) AS statuses,
               array_agg(s.id) FILTER (WHERE s.status IN ('pending', 'deferred')) AS waiting_ids,
               array_agg(s.id) FILTER (WHERE s.has_interval AND s.status IN ('done', 'failed')) AS revisited_ids
        FROM settled s
    ), moved AS (
        -- Grouping settled directly would size the hash table by target_queue's row count.
        INSERT INTO weir.moves (lane_id, from_status, to_status, n)
        SELECT m.lane_id, 'leased', m.status, count(*)
        FROM (SELECT unnest(s.lane_ids) AS lane_id, unnest(s.statuses) AS status FROM summary s) m GROUP BY m.lane_id, m.status
    )
    SELECT s.waiting_ids, s.revisited_ids INTO waiting_ids, revisited_ids FROM summary s;

    -- Rare cases are separate statements, because every batch incurs the startup cost of those above.
    IF waiting_ids IS NOT NULL THEN
        INSERT INTO weir.ready (lane_id, due_at, target_id) SELECT t.lane_id, t.due_at, t.id FROM weir.target_queue t WHERE t.id = ANY (waiting_ids);
        IF NOT p_anchor THEN
            PERFORM weir.wake_scanners();
        END IF;
    END IF;
    IF revisited_ids IS NOT NULL THEN
        INSERT INTO weir.revisits (target_id, lane_id, settled_at)
        SELECT t.id, t.lane_id, coalesce(CASE WHEN has_shared_scans THEN (
                   SELECT r.scanned_at FROM weir.results r WHERE r.target_id = t.id AND r.finished_at = v_now LIMIT 1) END, v_now)
        FROM weir.target_queue t WHERE t.id = ANY (revisited_ids)
        ON CONFLICT (target_id) DO UPDATE SET settled_at = excluded.settled_at;
    END IF;
    IF contents IS NOT NULL THEN
        PERFORM weir.publish_contents(array_agg(c.digest), array_agg(c.id))
        FROM unnest(contents, content_ids) c (digest, id) WHERE c.id NOT IN (SELECT unnest(waiting_ids)) HAVING count(*) > 0;
    END IF;
    -- The range test is a superset of the rows whose earlier report must be removed.
    IF NOT p_anchor AND (has_reports OR EXISTS (
        SELECT FROM weir.latest_reports r WHERE r.target_id BETWEEN p_ids[1] AND p_ids[cardinality(p_ids)])) THEN
        PERFORM weir.record_latest_reports(array_agg(r.target_id), array_agg(r.report_id))
        FROM weir.results r WHERE r.target_id = ANY (ids) AND r.finished_at = v_now AND r.outcome = 'done' HAVING count(*) > 0;
    END IF;
    IF has_chains AND NOT p_anchor THEN
        PERFORM weir.advance_chains(coalesce(ids, '{}'));
    END IF;
    IF has_destinations AND NOT p_anchor THEN
        PERFORM weir.record_scan_events(p_ids, v_now);
    END IF;

    IF cardinality(slots) = cardinality(p_ids) THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(
        SELECT a.slot::integer FROM unnest(p_ids, p_tokens, p_outcomes) WITH ORDINALITY a (id, token, outcome, slot)
        WHERE a.slot NOT IN (SELECT unnest(slots))
          AND NOT EXISTS (SELECT FROM weir.results r WHERE r.target_id = a.id AND r.token = a.token AND r.outcome = coalesce(a.outcome, 'done') OFFSET 0));
END $$;

-- Settles up to p_limit expired leases of one kind, and returns how many. The lease
-- table has no index on the expiry, which would slow every claim: it is small,
-- and an index scan skips the empty pages that a burst leaves.
CREATE OR REPLACE FUNCTION weir.expire_leases(p_anchor boolean, p_limit integer) RETURNS integer LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    ids bigint[];
    tokens uuid[];
BEGIN
    SELECT array_agg(x.target_id), array_agg(x.token) INTO ids, tokens FROM (
        SELECT l.target_id, l.token FROM weir.leases l
        WHERE l.expires_at <= v_now AND l.anchor = p_anchor
        ORDER BY l.target_id LIMIT p_limit
        FOR UPDATE SKIP LOCKED
    ) x;
    IF ids IS NULL THEN
        RETURN 0;
    END IF;
    PERFORM weir.settle(p_anchor, ids, tokens, array_fill('expired'::text, ARRAY[cardinality(ids)]), '{}', '{}');
    RETURN cardinality(ids);
END $$;
