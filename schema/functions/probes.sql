-- Selects one row on which to test p_scanner after the rows p_failed_ids failed. It
-- leases nothing, but consumes a token of the source's scan.max_per_hour. In order:
-- p_preferred_id; with p_prefer_scanned, the latest scanned row; a waiting row of a
-- repository without a failure; any other row. Candidates come from bounded ranges.
CREATE OR REPLACE FUNCTION weir.select_probe(p_scanner text, p_sources text[], p_failed_ids bigint[], p_preferred_id bigint, p_prefer_scanned boolean)
RETURNS TABLE (id bigint, source text, target text, image_platform text, rate_limited boolean)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    range_size CONSTANT integer := 2000;
    first_failed_id bigint := (SELECT min(f) FROM unnest(p_failed_ids) f);
    per_hour integer;
BEGIN
    WITH served AS (
        SELECT l.id, l.max_per_hour FROM weir.open_lanes l
        WHERE l.kind = 'digest' AND l.scanner = p_scanner AND (p_sources IS NULL OR l.source = ANY (p_sources))
    ), candidate_ids AS (
        SELECT p_preferred_id AS id
        UNION (SELECT t.id FROM weir.target_queue t WHERE t.id < first_failed_id ORDER BY t.id DESC LIMIT range_size)
        UNION (SELECT t.id FROM weir.target_queue t ORDER BY t.id LIMIT range_size)
        UNION (SELECT t.id FROM weir.target_queue t ORDER BY t.id DESC LIMIT range_size)
        UNION SELECT r.target_id FROM served l, LATERAL (
            SELECT r.target_id FROM weir.ready r WHERE r.lane_id = l.id ORDER BY r.due_at, r.target_id LIMIT range_size) r
    ), candidates AS (
        SELECT t.id, t.source, t.target, t.status, t.attempts, t.updated_at, l.max_per_hour,
               split_part(t.target, '@', 1) IN (SELECT split_part(f.target, '@', 1) FROM weir.target_queue f WHERE f.id = ANY (p_failed_ids)) AS repository_failed
        FROM weir.target_queue t JOIN served l ON l.id = t.lane_id
        WHERE t.id = ANY (ARRAY(SELECT c.id FROM candidate_ids c)) AND t.id <> ALL (coalesce(p_failed_ids, '{}'))
          AND t.status IN ('done', 'pending', 'deferred')
    )
    SELECT c.id, c.source, c.target, c.max_per_hour INTO id, source, target, per_hour
    FROM candidates c
    ORDER BY c.id = p_preferred_id DESC,
             -- A row that is queued for a rescan has a done result too.
             (c.status = 'done' OR EXISTS (SELECT FROM weir.results r WHERE r.target_id = c.id AND r.outcome = 'done' OFFSET 0)) = p_prefer_scanned DESC,
             c.repository_failed, c.status <> 'done' AND c.attempts > 0,
             CASE WHEN c.status = 'done' THEN c.updated_at END DESC NULLS LAST,
             c.id = max(c.id) OVER () DESC, random()
    LIMIT 1;
    IF FOUND THEN
        image_platform := (weir.get_image_platforms(ARRAY[select_probe.target]))[1];
        rate_limited := CASE WHEN per_hour IS NULL THEN false ELSE weir.acquire_rate_tokens(select_probe.source, per_hour, 1) = 0 END;
        RETURN NEXT;
    END IF;
END $$;
