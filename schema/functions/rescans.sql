-- Whether a rescan excludes a row for its query. An anchor is resolved only while its
-- query is configured; a digest is excluded only if a config once listed its query.
CREATE OR REPLACE FUNCTION weir.is_retired(p_source text, p_platform text, p_kind text, p_query text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN p_query IS NOT NULL AND (
        EXISTS (SELECT FROM weir.retired_queries r WHERE (r.source, r.platform, r.query) = (p_source, p_platform, p_query))
        OR p_kind = 'anchor' AND NOT EXISTS (SELECT FROM weir.source_queries q WHERE (q.source, q.query) = (p_source, p_query)));
END $$;

-- When the result that gave a row its status was obtained.
CREATE OR REPLACE FUNCTION weir.settled_at(p_id bigint, p_status text, p_updated_at timestamptz) RETURNS timestamptz LANGUAGE plpgsql STABLE
SET enable_seqscan = off
AS $$
BEGIN
    RETURN coalesce(
        (SELECT max(coalesce(r.scanned_at, r.finished_at)) FROM weir.results r WHERE r.target_id = p_id AND r.outcome = p_status),
        p_updated_at);
END $$;

-- Groups the rows that match a rescan, among those in the id range and those in p_ids, by
-- what can exclude them. An empty p_source, p_query or p_scanner matches every row.
CREATE OR REPLACE FUNCTION weir.list_rescan_candidates(
    p_after_id bigint, p_last_id bigint, p_ids bigint[],
    p_kind text, p_statuses text[], p_source text, p_query text, p_scanner text, p_settled_by timestamptz
) RETURNS TABLE (status text, retired boolean, superseded boolean, ids bigint[]) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
AS $$
DECLARE
    v_scanners text[] := ARRAY(SELECT s.name FROM weir.scanners s);
    v_excluding_sources text[] := ARRAY(SELECT s.name FROM weir.sources s WHERE s.exclude_pattern IS NOT NULL);
BEGIN
    RETURN QUERY
    WITH matching AS (
        SELECT t.id, t.status, t.source, t.platform, t.query, t.target, split_part(t.target, '@', 1) AS repository
        FROM (
            SELECT * FROM weir.target_queue WHERE id > p_after_id AND id <= p_last_id
            UNION ALL
            SELECT * FROM weir.target_queue WHERE id = ANY (p_ids)
        ) t
        WHERE (t.status = 'cold' OR t.status = ANY (p_statuses))
          AND (t.kind = p_kind AND (t.kind = 'anchor' OR t.scanner = ANY (v_scanners))
               AND p_source IN ('', t.source) AND p_query IN ('', t.query) AND p_scanner IN ('', t.scanner)) IS TRUE
          AND (t.status = 'cold' OR t.updated_at <= p_settled_by OR (
              SELECT max(coalesce(r.scanned_at, r.finished_at)) FROM weir.results r WHERE r.target_id = t.id AND r.outcome = t.status
          ) <= p_settled_by)
          AND (v_excluding_sources = '{}' OR t.source <> ALL (v_excluding_sources) OR NOT weir.is_excluded(t.source, t.target))
          AND (t.kind <> 'anchor' OR t.status <> 'done' OR NOT weir.is_anchor_ended(t.id, t.source, t.target))
          AND (t.status <> 'deferred' OR (SELECT l.status FROM weir.targets l WHERE l.id = t.id) = 'deferred')
    ), with_history AS (
        -- weir.is_superseded is the slowest step. It is false throughout a repository
        -- that is not listed here, and for an image of a current tag.
        SELECT r.repository FROM (SELECT DISTINCT m.repository FROM matching m) r
        WHERE coalesce(
            (SELECT true FROM weir.tags g WHERE g.repository = r.repository AND g.until IS NOT NULL LIMIT 1),
            (SELECT true FROM weir.pins p WHERE p.repository = r.repository AND p.until <= now() LIMIT 1),
            (SELECT true FROM weir.digest_images i WHERE i.repository = r.repository AND i.image_digest <> i.digest LIMIT 1))
    ), grouped AS (
        SELECT m.status, m.source, m.platform, m.query, array_agg(m.id) AS ids,
               m.repository IN (SELECT h.repository FROM with_history h)
               AND (SELECT true FROM weir.tags g
                    WHERE g.image_digest = split_part(m.target, '@', 2) AND g.repository = m.repository
                      AND (g.source = m.source AND g.until IS NULL) IS TRUE LIMIT 1) IS NULL
               AND weir.is_superseded(m.source, m.target) AS superseded
        FROM matching m
        -- The row of an index is done without a scan, and has none to repeat.
        WHERE NOT (p_kind = 'digest' AND m.status = 'done' AND m.repository IN (SELECT h.repository FROM with_history h)
                   AND (SELECT true FROM weir.digest_images i
                        WHERE (i.repository, i.source, i.digest) = (m.repository, m.source, split_part(m.target, '@', 2))
                          AND i.image_digest <> i.digest LIMIT 1) IS NOT NULL)
        GROUP BY 1, 2, 3, 4, 6
    )
    SELECT g.status, weir.is_retired(g.source COLLATE "default", g.platform COLLATE "default", p_kind, g.query), g.superseded, g.ids FROM grouped g;
END $$;

-- The age at which a settled row is requeued. An anchor waits its whole refresh interval.
-- A digest is requeued between 80% (slot 0) and 90% (slot 63) of its rescan interval, so
-- that it is scanned before it is stale and rows settled together are not due together.
CREATE OR REPLACE FUNCTION weir.get_revisit_age(p_kind text, p_interval interval, p_slot bigint) RETURNS interval
LANGUAGE sql IMMUTABLE AS $$ SELECT CASE p_kind WHEN 'anchor' THEN p_interval ELSE p_interval * (0.8 + 0.1 * p_slot / 64) END $$;

-- Requeues up to p_limit due rows of one lane, and returns how many it examined. A retired
-- or superseded row is examined again within a day, since its query or tag may return.
CREATE OR REPLACE FUNCTION weir.revisit(p_lane integer, p_interval interval, p_limit integer) RETURNS integer LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    v_kind text := (SELECT l.kind FROM weir.lanes l WHERE l.id = p_lane);
    v_min_age interval := weir.get_revisit_age(v_kind, p_interval, 0);
    due_ids bigint[];
    excluded_ids bigint[];
    ended_ids bigint[];
    v_exclude_pattern text := (SELECT s.exclude_pattern FROM weir.lanes l JOIN weir.sources s ON s.name = l.source WHERE l.id = p_lane);
BEGIN
    IF NOT pg_try_advisory_xact_lock(hashtextextended('weir.revisits', p_lane)) THEN
        RETURN 0;
    END IF;
    SELECT coalesce(array_agg(x.id) FILTER (WHERE NOT x.excluded), '{}'), coalesce(array_agg(x.id) FILTER (WHERE x.excluded), '{}'),
           array_agg(x.id) FILTER (WHERE x.ended)
    INTO due_ids, excluded_ids, ended_ids
    FROM (
        SELECT t.id, weir.is_retired(t.source COLLATE "default", t.platform COLLATE "default", v_kind, t.query)
                     OR (v_kind = 'anchor' AND weir.is_digest_resolved(t.source, t.target))
                     OR t.target ~ v_exclude_pattern IS TRUE
                     OR weir.is_superseded(t.source, t.target) AS excluded,
               v_kind = 'anchor' AND weir.is_anchor_ended(t.id, t.source, t.target) AS ended
        FROM (
            SELECT r.target_id FROM generate_series(0, 63) slot, LATERAL (
                SELECT v.target_id FROM weir.revisits v
                WHERE v.lane_id = p_lane AND v.target_id % 64 = slot AND v.settled_at <= v_now - weir.get_revisit_age(v_kind, p_interval, slot)
                ORDER BY v.settled_at LIMIT p_limit
            ) r LIMIT p_limit
        ) r JOIN weir.target_queue t ON t.id BETWEEN r.target_id AND r.target_id
        OFFSET 0
    ) x;

    PERFORM weir.requeue(ARRAY(SELECT unnest(due_ids) EXCEPT SELECT unnest(ended_ids)), v_now - v_min_age);
    DELETE FROM weir.revisits WHERE target_id = ANY (due_ids); -- including cold rows and ended anchors
    UPDATE weir.revisits SET settled_at = v_now - weir.get_revisit_age(v_kind, p_interval, target_id % 64) + least(v_min_age, '1 day')
    WHERE target_id = ANY (ARRAY(SELECT r.target_id FROM weir.revisits r WHERE r.target_id = ANY (excluded_ids) FOR UPDATE SKIP LOCKED));
    RETURN cardinality(due_ids) + cardinality(excluded_ids);
END $$;

-- The scanner's own rescan_interval or else the source's. Null means off.
CREATE OR REPLACE FUNCTION weir.get_rescan_interval(p_source text, p_scanner text) RETURNS interval LANGUAGE sql STABLE AS $$
SELECT nullif(coalesce((SELECT c.rescan_interval FROM weir.scanner_settings c WHERE c.name = p_scanner COLLATE "default"),
                       (SELECT s.rescan_interval FROM weir.sources s WHERE s.name = p_source COLLATE "default")), '0')
$$;
