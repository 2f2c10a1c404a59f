-- Enqueues canonical targets of one source and kind, sorted bytewise. A digest of a
-- source with a registry is pinned, and a tag is resolved again. Returns what
-- weir.admit returns. It runs with its owner's privileges: see weir.grant_enqueue.
CREATE OR REPLACE FUNCTION weir.enqueue(p_source text, p_kind text, p_query text, p_priority integer, p_targets text[], p_is_temporary boolean DEFAULT false)
RETURNS TABLE (added bigint, cold bigint, raised bigint, total bigint) LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_registry text;
    v_platform text;
    raised_digest_count bigint;
BEGIN
    SELECT s.registry, s.platform INTO v_registry, v_platform FROM weir.sources s WHERE s.name = p_source AND s.configured;
    IF NOT FOUND THEN
        RETURN;
    ELSIF v_registry IS NULL AND p_kind = 'digest' THEN
        RETURN QUERY SELECT * FROM weir.admit(p_source, NULL, p_kind, p_query, p_priority, p_targets, p_raise => true, p_is_temporary => p_is_temporary);
        RETURN;
    ELSIF EXISTS (
        SELECT FROM unnest(p_targets) target
        WHERE (starts_with(target, v_registry || '/') AND (p_kind = 'digest') = (strpos(target, '@') > 0)) IS NOT TRUE
    ) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('a target is not a valid %s of source %s', p_kind, p_source);
    END IF;

    -- A tag may have moved. A digest is resolved again only if its content is not fully known.
    PERFORM weir.requeue(array_agg(t.id), clock_timestamp())
    FROM weir.target_queue t
    WHERE t.target = ANY (p_targets) AND t.source = p_source AND t.platform = v_platform AND t.kind = 'anchor'
      AND CASE p_kind WHEN 'anchor' THEN t.target ~ ':[^/]*$'
                      ELSE t.status IN ('done', 'failed') AND NOT weir.is_digest_resolved(t.source, t.target) END
    HAVING count(*) > 0;

    IF p_kind = 'digest' THEN
        RETURN QUERY SELECT * FROM weir.pin_digests(p_source, 'manual', 'infinity', p_query, p_priority, p_targets);
        RETURN;
    END IF;

    UPDATE weir.pushed_tags p SET is_temporary = false, is_deployed = false
    WHERE (p.is_temporary OR p.is_deployed) AND p.anchor_id = ANY (ARRAY(
        SELECT t.id FROM weir.target_queue t WHERE t.target = ANY (p_targets) AND t.source = p_source AND t.kind = 'anchor'));

    SELECT a.added, a.cold, a.raised, a.total INTO added, cold, raised, total
    FROM weir.admit(p_source, NULL, p_kind, p_query, p_priority, p_targets, p_raise => true, p_is_temporary => p_is_temporary) a;
    -- The digests that a tag, or every tag of a repository, points at now. The resolver
    -- raises those that it finds later, since it admits with the anchor's priority.
    IF p_priority > 0 THEN
        SELECT weir.raise_priority(array_agg(t.id), p_priority, p_is_temporary) INTO raised_digest_count
        FROM (SELECT regexp_replace(target, ':[^/]*$', '') AS repository, substring(target FROM ':([^/]*)$') AS tag
              FROM unnest(p_targets) target) a,
        LATERAL (SELECT DISTINCT g.image_digest FROM weir.tags g
                 WHERE g.repository = a.repository AND g.source = p_source AND g.until IS NULL AND g.skip IS NULL
                   AND g.tag = coalesce(a.tag, g.tag)) i,
        LATERAL (SELECT q.id FROM weir.target_queue q
                 WHERE q.target = a.repository || '@' || i.image_digest AND q.source = p_source AND q.kind = 'digest' OFFSET 0) t;
        raised := raised + raised_digest_count;
    END IF;
    RETURN NEXT;
END $$;
REVOKE EXECUTE ON FUNCTION weir.enqueue FROM PUBLIC;

-- Allows p_role to enqueue through the Go client, and nothing else. The caller must own the schema.
CREATE OR REPLACE FUNCTION weir.grant_enqueue(p_role name) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA weir TO %1$I;
                    GRANT SELECT ON weir.enqueue_sources, weir.schema_version TO %1$I;
                    GRANT EXECUTE ON FUNCTION weir.enqueue TO %1$I', p_role);
END $$;
REVOKE EXECUTE ON FUNCTION weir.grant_enqueue FROM PUBLIC;
