-- How many of p_requested_count claims the source's scan.max_per_hour allows now; they are
-- consumed. Claims are spaced evenly, with a burst of at most two seconds' worth. A
-- caller that cannot take the advisory lock gets none, so no caller blocks.
CREATE OR REPLACE FUNCTION weir.acquire_rate_tokens(p_source text, p_per_hour integer, p_requested_count integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    spacing interval := interval '1 hour 2 seconds' / p_per_hour; -- so that an hour plus the burst stays within the limit
    available_at timestamptz;
    granted integer;
BEGIN
    IF NOT pg_try_advisory_xact_lock(hashtextextended('weir.scan_pace ' || p_source, 0)) THEN
        RETURN 0;
    END IF;
    SELECT greatest(max(p.claimed_at) + spacing, v_now - interval '2 seconds') INTO available_at FROM weir.scan_pace p WHERE p.source = p_source;
    IF available_at > v_now THEN
        RETURN 0;
    END IF;
    granted := least(p_requested_count, 1 + floor(date_part('epoch', v_now - available_at) * p_per_hour / 3602));
    INSERT INTO weir.scan_pace (source, claimed_at) VALUES (p_source, available_at + spacing * (granted - 1))
    ON CONFLICT (source) DO UPDATE SET claimed_at = excluded.claimed_at;
    RETURN granted;
END $$;

-- The platform of each target's image, or '' if no tag or pinned index has stated it.
-- A digest determines its platform, so a record from any repository is valid.
CREATE OR REPLACE FUNCTION weir.get_image_platforms(p_targets text[]) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT coalesce(
            (SELECT t.image_platform FROM weir.tags t WHERE t.image_digest = d.digest AND t.image_platform <> '' LIMIT 1),
            (SELECT i.image_platform FROM weir.digest_images i WHERE i.image_digest = d.digest AND i.image_platform <> '' LIMIT 1), '')
        FROM (SELECT split_part(unnest(p_targets) COLLATE "C", '@', 2) AS digest) d);
END $$;

-- Leases up to one due row per token: digests for p_scanner or, if that is empty,
-- anchors. They belong to p_sources, or to any source if it is null. Higher priorities go
-- first, and lanes of one priority share the remaining tokens equally, starting at index
-- p_lane_offset. It returns a row for each share of a lane, and uses the tokens in that order.
--
-- Each lane in p_lanes is read from the position in p_dues and p_ids on, which
-- skips the dead index entries that an old snapshot retains.
CREATE OR REPLACE FUNCTION weir.claim(
    p_scanner text, p_sources text[], p_owner text, p_lease interval, p_tokens uuid[], p_lane_offset integer,
    p_lanes integer[], p_dues timestamptz[], p_ids bigint[]
) RETURNS TABLE (lane integer, source text, ids bigint[], targets text[], attempts integer[], last_due_at timestamptz, last_id bigint,
                 image_platforms text[], input_sha256s text[])
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
AS $$
#variable_conflict use_column
DECLARE
    v_now timestamptz := clock_timestamp();
    v_expires_at timestamptz := v_now + p_lease;
    v_kind text := CASE p_scanner WHEN '' THEN 'anchor' ELSE 'digest' END;
    priority_group record;
    lane_ids integer[];
    remaining_lane_ids integer[] := '{}'; -- lanes that filled their share and may have more
    from_due timestamptz;
    from_id bigint;
    has_images boolean;
    share integer;
    allowed_count integer;
    claimed_count integer := 0;
    -- For a chained scanner: the rows that may be claimed, and their inputs.
    chained_ids bigint[];
    chained_report_ids bigint[];
    chained_sha256s text[];
BEGIN
    FOR priority_group IN
        SELECT array_agg(l.id) AS lanes, array_agg(l.source) AS sources, array_agg(l.max_per_hour) AS hourly_limits, min(l.input) AS input,
               array_agg((SELECT s.registry IS NOT NULL FROM weir.sources s WHERE s.name = l.source)) AS have_registry
        FROM weir.open_lanes l,
        LATERAL (
            SELECT FROM weir.ready r
            WHERE r.lane_id = l.id AND r.due_at <= v_now
              AND (r.due_at, r.target_id) >= (coalesce(p_dues[array_position(p_lanes, l.id)], '-infinity'),
                                              coalesce(p_ids[array_position(p_lanes, l.id)], 0))
            LIMIT 1
        ) due
        WHERE l.kind = v_kind AND l.scanner = p_scanner AND (p_sources IS NULL OR l.source = ANY (p_sources))
        GROUP BY l.priority
        ORDER BY l.priority DESC
    LOOP
        lane_ids := priority_group.lanes[p_lane_offset % cardinality(priority_group.lanes) + 1:] || priority_group.lanes[:p_lane_offset % cardinality(priority_group.lanes)];
        WHILE cardinality(lane_ids) > 0 OR cardinality(remaining_lane_ids) > 0 LOOP
            IF cardinality(lane_ids) = 0 THEN
                lane_ids := remaining_lane_ids;
                remaining_lane_ids := '{}';
            END IF;
            lane := lane_ids[1];
            share := (cardinality(p_tokens) - claimed_count + cardinality(lane_ids) - 1) / cardinality(lane_ids);
            lane_ids := lane_ids[2:];
            from_due := coalesce(p_dues[array_position(p_lanes, lane)], '-infinity');
            from_id := coalesce(p_ids[array_position(p_lanes, lane)], 0);
            source := priority_group.sources[array_position(priority_group.lanes, lane)];
            has_images := v_kind = 'digest' AND priority_group.have_registry[array_position(priority_group.lanes, lane)];

            allowed_count := share;
            IF v_kind = 'digest' AND priority_group.hourly_limits[array_position(priority_group.lanes, lane)] IS NOT NULL THEN
                allowed_count := weir.acquire_rate_tokens(source, priority_group.hourly_limits[array_position(priority_group.lanes, lane)], share);
                CONTINUE WHEN allowed_count = 0;
            END IF;

            IF priority_group.input IS NOT NULL THEN
                SELECT * INTO chained_ids, chained_report_ids, chained_sha256s
                FROM weir.lock_chained_claims(lane, priority_group.input, v_now, from_due, from_id, allowed_count);
                allowed_count := least(allowed_count, cardinality(chained_ids));
            END IF;

            WITH locked AS (
                SELECT array_agg(r.ctid) AS row_ids, array_agg(r.target_id) AS ids, max(r.due_at) AS last_due_at FROM (
                    SELECT r.ctid, r.target_id, r.due_at FROM weir.ready r
                    WHERE r.lane_id = lane AND r.due_at <= v_now AND (r.due_at, r.target_id) >= (from_due, from_id)
                      AND (chained_ids IS NULL OR r.target_id = ANY (chained_ids))
                    ORDER BY r.due_at, r.target_id
                    LIMIT allowed_count
                    FOR UPDATE SKIP LOCKED) r
            ), unqueued AS (
                -- A locked row that was updated after this statement began is not visible here, and stays queued.
                DELETE FROM weir.ready d WHERE d.ctid = ANY ((SELECT k.row_ids FROM locked k)::tid[]) RETURNING d.target_id
            ), claimed AS (
                SELECT array_agg(t.id) AS ids, array_agg(t.target) AS targets, array_agg(t.attempts + 1) AS attempts,
                       array_agg(t.image_platform) FILTER (WHERE has_images) AS image_platforms,
                       count(*) AS n, count(*) FILTER (WHERE t.status = 'deferred') AS deferred
                FROM weir.list_id_ranges(ARRAY(SELECT u.target_id FROM unqueued u)) r
                JOIN weir.target_queue t ON t.id BETWEEN r.first_id AND r.last_id AND t.id % r.step = r.first_id % r.step
            ), leased AS (
                INSERT INTO weir.leases (target_id, token, attempt, lane_id, anchor, owner, claimed_at, expires_at)
                SELECT unnest(c.ids), unnest(p_tokens[claimed_count + 1:claimed_count + c.n]), unnest(c.attempts),
                       lane, v_kind = 'anchor', p_owner, v_now, v_expires_at
                FROM claimed c
            ), moved AS (
                INSERT INTO weir.moves (lane_id, from_status, to_status, n)
                SELECT lane, m.status, 'leased', m.n
                FROM claimed c, LATERAL (VALUES ('pending', c.n - c.deferred), ('deferred', c.deferred)) m (status, n) WHERE m.n > 0
            )
            SELECT c.ids, c.targets, c.attempts, c.image_platforms, k.last_due_at, k.ids[cardinality(k.ids)]
            INTO ids, targets, attempts, image_platforms, last_due_at, last_id FROM claimed c, locked k;
            CONTINUE WHEN ids IS NULL;

            IF array_position(image_platforms, NULL) IS NOT NULL THEN
                image_platforms := ARRAY(SELECT coalesce(p.stored, p.recorded) FROM unnest(image_platforms, weir.get_image_platforms(targets)) p (stored, recorded));
            END IF;
            IF chained_ids IS NOT NULL THEN
                UPDATE weir.leases l SET input_report_id = chained_report_ids[array_position(chained_ids, l.target_id)] WHERE l.target_id = ANY (ids);
                input_sha256s := ARRAY(SELECT chained_sha256s[array_position(chained_ids, unnest(ids))]);
            END IF;
            RETURN NEXT;
            claimed_count := claimed_count + cardinality(ids);
            IF claimed_count = cardinality(p_tokens) THEN
                RETURN;
            ELSIF cardinality(ids) = share THEN
                remaining_lane_ids := remaining_lane_ids || lane;
            END IF;
        END LOOP;
    END LOOP;
END $$;
