-- Serializes the writers of one repository's tags until the transaction ends.
CREATE OR REPLACE FUNCTION weir.lock_tags(p_repository text) RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(hashtextextended('weir.tags ' || p_repository, 0))
$$;

-- Ends the current rows of p_tags.
CREATE OR REPLACE FUNCTION weir.end_tags(p_source text, p_repository text, p_tags text[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    PERFORM weir.lock_tags(p_repository);
    WITH ended AS (
        UPDATE weir.tags u SET until = greatest(now(), u.since)
        WHERE u.ctid = ANY (ARRAY(
            SELECT c.ctid FROM unnest(p_tags) n (tag), LATERAL (
                SELECT t.ctid FROM weir.tags t
                WHERE t.repository = p_repository AND t.source = p_source AND t.tag = n.tag AND t.until IS NULL OFFSET 0) c))
        RETURNING u.skip
    )
    INSERT INTO weir.skip_deltas (source, reason, n)
    SELECT p_source, e.skip, -count(*) FROM ended e WHERE e.skip IS NOT NULL GROUP BY e.skip;
END $$;

-- Replaces the rows of each tag whose content differs from the given rows; an unchanged
-- tag causes no write. A tag also keeps its rows if they are newer than p_read_at, or if
-- it has a digest, the given row has none, and it is unreadable or has its own anchor.
-- Null arrays stand for empty strings.
CREATE OR REPLACE FUNCTION weir.record_tags(
    p_source text, p_repository text, p_read_at timestamptz,
    p_tags text[], p_digests text[], p_image_digests text[], p_image_platforms text[], p_skips text[]
) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    changed_indexes integer[];
    replaced_tags text[];
BEGIN
    PERFORM weir.lock_tags(p_repository);

    SELECT array_agg(r.row_index), array_agg(DISTINCT given.tag) FILTER (WHERE stored.since IS NOT NULL)
    INTO changed_indexes, replaced_tags
    FROM (
        SELECT n.tag, array_agg(n.row_index) AS row_indexes, min(n.skip) AS skip, bool_or(concat(n.digest, n.image_digest) <> '') AS has_digest,
               array_agg(concat(n.digest, ' ', n.image_digest, ' ', n.image_platform, ' ', n.skip)) AS content
        FROM (SELECT generate_series(1, cardinality(p_tags)) AS row_index, unnest(p_tags) AS tag, unnest(p_digests) AS digest,
                     unnest(p_image_digests) AS image_digest, unnest(p_image_platforms) AS image_platform, unnest(p_skips) AS skip) n
        GROUP BY n.tag
    ) given, LATERAL (
        SELECT max(t.since) AS since, bool_or(t.digest || t.image_digest <> '') AS has_digest,
               array_agg(concat(t.digest, ' ', t.image_digest, ' ', t.image_platform, ' ', t.skip)) AS content
        FROM weir.tags t WHERE t.repository = p_repository AND t.source = p_source AND t.tag = given.tag AND t.until IS NULL
    ) stored, unnest(given.row_indexes) r (row_index)
    WHERE CASE
        WHEN stored.since IS NULL THEN true
        WHEN stored.since > p_read_at OR (stored.content @> given.content AND given.content @> stored.content) THEN false
        WHEN given.has_digest OR NOT stored.has_digest THEN true
        WHEN given.skip IN ('tag_filter', 'max_tags') THEN NOT EXISTS (
            SELECT FROM weir.target_queue a
            WHERE a.target = p_repository || ':' || given.tag AND a.source = p_source AND a.status <> 'cold'
              AND NOT EXISTS (SELECT FROM weir.pushed_tags p WHERE p.anchor_id = a.id AND p.is_temporary) OFFSET 0)
        ELSE given.skip <> 'unreadable' END;

    IF replaced_tags IS NOT NULL THEN
        PERFORM weir.end_tags(p_source, p_repository, replaced_tags);
    END IF;
    IF changed_indexes IS NULL THEN
        RETURN;
    END IF;
    WITH inserted AS (
        INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform, skip)
        SELECT p_source, p_repository, n.tag, coalesce(n.digest, ''), coalesce(n.image_digest, ''), coalesce(n.image_platform, ''), nullif(n.skip, '')
        FROM (SELECT generate_series(1, cardinality(p_tags)) AS row_index, unnest(p_tags) AS tag, unnest(p_digests) AS digest,
                     unnest(p_image_digests) AS image_digest, unnest(p_image_platforms) AS image_platform, unnest(p_skips) AS skip) n
        WHERE n.row_index IN (SELECT unnest(changed_indexes) OFFSET 0) IS TRUE -- a hashed subplan at any row estimate
        RETURNING skip
    )
    INSERT INTO weir.skip_deltas (source, reason, n)
    SELECT p_source, i.skip, count(*) FROM inserted i WHERE i.skip IS NOT NULL GROUP BY i.skip;
END $$;

-- Handles the current tags that a finished listing did not contain: those recorded by
-- p_listed_from that are in neither p_tags nor the anchor's weir.listed_tags. They are
-- ended or, with p_truncated, recorded as skipped by max_tags.
CREATE OR REPLACE FUNCTION weir.end_unlisted_tags(
    p_anchor_id bigint, p_source text, p_repository text, p_listed_from timestamptz, p_tags text[], p_truncated boolean
) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    unlisted text[];
BEGIN
    PERFORM weir.lock_tags(p_repository);
    unlisted := ARRAY(
        SELECT t.tag FROM weir.tags t
        WHERE t.repository = p_repository AND t.source = p_source AND t.until IS NULL AND t.since <= p_listed_from
          AND NOT (p_truncated AND t.digest || t.image_digest = '')
        EXCEPT SELECT unnest(p_tags)
        EXCEPT SELECT unnest(c.tags) FROM weir.listed_tags c WHERE c.anchor_id = p_anchor_id);
    IF cardinality(unlisted) = 0 THEN
        RETURN;
    ELSIF p_truncated THEN
        PERFORM weir.record_tags(p_source, p_repository, NULL, unlisted, NULL, NULL, NULL, array_fill('max_tags'::text, ARRAY[cardinality(unlisted)]));
    ELSE
        PERFORM weir.end_tags(p_source, p_repository, unlisted);
    END IF;
END $$;
