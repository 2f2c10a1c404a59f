-- Whether a target's repository is in its source's exclude_repositories.
CREATE OR REPLACE FUNCTION weir.is_excluded(p_source text, p_target text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM weir.sources s WHERE s.name = p_source COLLATE "default" AND p_target ~ s.exclude_pattern);
END $$;

-- Whether an anchor needs no refresh: it is temporary, or its repository is deleted. A
-- repository is deleted if a complete listing omitted it and the provider returns not_found. A gate's
-- temporary anchor is still refreshed while its tag exists in a repository that has no anchor.
CREATE OR REPLACE FUNCTION weir.is_anchor_ended(p_id bigint, p_source text, p_target text) RETURNS boolean LANGUAGE plpgsql STABLE
SET enable_seqscan = off
AS $$
DECLARE
    v_repository text := rtrim(weir.repository_key(p_target), '@');
BEGIN
    RETURN EXISTS (SELECT FROM weir.pushed_tags p WHERE p.anchor_id = p_id AND p.is_temporary)
           AND (EXISTS (SELECT FROM weir.target_queue t WHERE t.target = v_repository COLLATE "C" AND t.source = p_source AND t.kind || '' = 'anchor')
                OR NOT EXISTS (SELECT FROM weir.tags t WHERE t.repository = v_repository COLLATE "C" AND t.source = p_source
                                                         AND t.tag = substr(p_target, length(v_repository) + 2) AND t.until IS NULL))
        OR EXISTS (SELECT FROM weir.unlisted_repositories u WHERE (u.repository, u.source) = (p_target, p_source))
           AND EXISTS (SELECT FROM weir.listings l WHERE l.anchor_id = p_id AND l.missing_since IS NOT NULL);
END $$;

-- Requeues the anchors of p_targets under the source's platform.
CREATE OR REPLACE FUNCTION weir.requeue_anchors(p_source text, p_targets text[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    PERFORM weir.requeue(array_agg(t.id), clock_timestamp())
    FROM weir.target_queue t
    WHERE t.target = ANY (p_targets) AND t.source = p_source AND t.kind = 'anchor'
      AND t.platform = (SELECT s.platform FROM weir.sources s WHERE s.name = p_source)
    HAVING count(*) > 0;
END $$;

-- Records that p_repositories exist, and requeues those that an earlier listing lacked.
CREATE OR REPLACE FUNCTION weir.mark_repositories_listed(p_source text, p_repositories text[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    relisted text[];
BEGIN
    WITH deleted AS (
        DELETE FROM weir.unlisted_repositories u WHERE u.repository = ANY (p_repositories) AND u.source = p_source RETURNING u.repository
    )
    SELECT array_agg(d.repository) INTO relisted FROM deleted d;
    IF relisted IS NOT NULL THEN
        PERFORM weir.requeue_anchors(p_source, relisted);
    END IF;
END $$;

-- Records and requeues the repositories of p_query that its whole listing lacked: those
-- that start with p_prefix, predate p_started_at, and are neither in p_listed nor named
-- by a query.
CREATE OR REPLACE FUNCTION weir.mark_repositories_unlisted(p_source text, p_query text, p_prefix text, p_started_at timestamptz, p_listed text[])
RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    unlisted text[];
BEGIN
    WITH inserted AS (
        INSERT INTO weir.unlisted_repositories (repository, source)
        SELECT d.target, p_source FROM (
            SELECT a.target FROM (
                SELECT t.target, t.source, t.query, t.created_at FROM weir.target_queue t
                WHERE t.kind = 'anchor' AND weir.repository_key(t.target) >= p_prefix AND weir.repository_key(t.target) < p_prefix || '~' OFFSET 0) a
            WHERE a.source = p_source AND a.query = p_query AND a.created_at < p_started_at AND a.target || '@' = weir.repository_key(a.target)
            EXCEPT SELECT unnest(p_listed)
            EXCEPT SELECT s.registry || '/' || q.query FROM weir.sources s JOIN weir.source_queries q ON q.source = s.name WHERE s.name = p_source
        ) d
        ON CONFLICT DO NOTHING
        RETURNING repository
    )
    SELECT array_agg(i.repository) INTO unlisted FROM inserted i;
    IF unlisted IS NOT NULL THEN
        PERFORM weir.requeue_anchors(p_source, unlisted);
    END IF;
END $$;

-- Sets a source's exclude_pattern. If that changes it, this reads the source's anchors
-- and pins once, and requeues the anchors that are no longer excluded.
CREATE OR REPLACE FUNCTION weir.set_exclude_pattern(p_source text, p_pattern text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    old_pattern text := (SELECT s.exclude_pattern FROM weir.sources s WHERE s.name = p_source);
BEGIN
    IF old_pattern IS NOT DISTINCT FROM p_pattern THEN
        RETURN;
    END IF;
    UPDATE weir.sources SET exclude_pattern = p_pattern WHERE name = p_source;
    DELETE FROM weir.excluded_repositories e WHERE e.source = p_source AND (e.repository ~ p_pattern) IS NOT TRUE;
    INSERT INTO weir.excluded_repositories (repository, source)
    SELECT rtrim(weir.repository_key(t.target), '@'), p_source FROM weir.target_queue t
    WHERE t.kind = 'anchor' AND weir.repository_key(t.target) IS NOT NULL AND t.source = p_source AND t.target ~ p_pattern
    UNION
    SELECT p.repository, p_source FROM weir.pins p WHERE p.source = p_source AND p.repository ~ p_pattern
    ON CONFLICT DO NOTHING;
    PERFORM weir.requeue_anchors(p_source, ARRAY(
        SELECT t.target FROM weir.target_queue t
        WHERE t.kind = 'anchor' AND weir.repository_key(t.target) IS NOT NULL AND t.source = p_source
          AND t.target ~ old_pattern AND (t.target ~ p_pattern) IS NOT TRUE
          AND NOT EXISTS (SELECT FROM weir.pushed_tags p WHERE p.anchor_id = t.id AND p.is_temporary)));
END $$;
