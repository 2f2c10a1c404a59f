-- Attributes to p_query the non-cold anchors among p_targets whose query is retired,
-- and the non-cold digests of those anchors. Returns the number of anchors.
CREATE OR REPLACE FUNCTION weir.adopt(p_source text, p_query text, p_targets text[]) RETURNS integer LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_platform text := (SELECT s.platform FROM weir.sources s WHERE s.name = p_source);
    configured_queries text[] := ARRAY(SELECT q.query FROM weir.source_queries q WHERE q.source = p_source);
    anchor record;
    new_lane_id integer;
    repositories text[];
    retired_queries text[];
BEGIN
    IF p_query <> ALL (configured_queries) THEN
        RETURN 0;
    END IF;

    FOR anchor IN
        SELECT t.* FROM weir.target_queue t
        WHERE t.target = ANY (p_targets) AND t.source = p_source AND t.platform = v_platform AND t.kind = 'anchor'
          AND t.status <> 'cold' AND t.query <> ALL (configured_queries)
        ORDER BY t.id + 0
        FOR NO KEY UPDATE
    LOOP
        new_lane_id := weir.lane(p_source, v_platform, 'anchor', '', p_query, anchor.priority);
        UPDATE weir.target_queue SET query = p_query, lane_id = new_lane_id, updated_at = clock_timestamp() WHERE id = anchor.id;
        UPDATE weir.ready SET lane_id = new_lane_id WHERE (lane_id, due_at, target_id) = (anchor.lane_id, anchor.due_at, anchor.id);
        UPDATE weir.revisits SET lane_id = new_lane_id WHERE target_id = anchor.id;
        repositories := repositories || anchor.target;
        retired_queries := retired_queries || anchor.query;
    END LOOP;
    IF repositories IS NULL THEN
        RETURN 0;
    END IF;

    -- "A" follows "@", so the range is every digest of the repository.
    UPDATE weir.target_queue SET query = p_query, updated_at = clock_timestamp()
    WHERE id = ANY (ARRAY(
        SELECT t.id FROM unnest(repositories, retired_queries) r (name, query)
        JOIN weir.target_queue t ON t.target > r.name || '@' AND t.target < r.name || 'A'
        WHERE t.source = p_source AND t.platform = v_platform AND t.status <> 'cold' AND t.query = r.query
        ORDER BY t.id + 0
        FOR NO KEY UPDATE OF t));
    RETURN cardinality(repositories);
END $$;
