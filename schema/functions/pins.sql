-- Whether a digest row's target is no longer current: a tag or a pin once referred to
-- it and none does now, or it is a pinned index, whose images are scanned instead.
-- False for a target that nothing ever referred to, or that is not a digest.
CREATE OR REPLACE FUNCTION weir.is_superseded(source text, target text) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE SET enable_seqscan = off AS $$
DECLARE
    v_source text COLLATE "C" := source;
    v_repository text COLLATE "C" := split_part(target, '@', 1);
    v_digest text COLLATE "C" := nullif(split_part(target, '@', 2), '');
BEGIN
    RETURN EXISTS (
        SELECT FROM weir.digest_images i
        WHERE (i.repository, i.source, i.digest) = (v_repository, v_source, v_digest) AND i.image_digest <> v_digest
    ) OR (
        SELECT coalesce(bool_and(r.ended), false)
        FROM (
            SELECT t.source, t.until IS NOT NULL AS ended FROM weir.tags t WHERE t.image_digest = v_digest AND t.repository = v_repository
            UNION ALL
            SELECT t.source, t.until IS NOT NULL FROM weir.tags t WHERE t.digest = v_digest AND t.repository = v_repository
            UNION ALL
            SELECT p.source, p.until <= now() FROM weir.pins p WHERE (p.repository, p.source, p.digest) = (v_repository, v_source, v_digest)
            UNION ALL
            SELECT p.source, p.until <= now()
            FROM (SELECT * FROM weir.digest_images x WHERE x.image_digest = v_digest AND x.repository = v_repository OFFSET 0) i,
            LATERAL (SELECT * FROM weir.pins x WHERE (x.repository, x.source, x.digest) = (i.repository, i.source, i.digest) OFFSET 0) p
            OFFSET 0
        ) r
        WHERE r.source = v_source);
END $$;

-- Whether a target is a digest that was pinned and resolved to an index.
CREATE OR REPLACE FUNCTION weir.is_pinned_index(p_source text, p_target text) RETURNS boolean LANGUAGE plpgsql STABLE
SET enable_seqscan = off
AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM weir.digest_images i
        WHERE (i.repository, i.source, i.digest) = (split_part(p_target, '@', 1), p_source, split_part(p_target, '@', 2))
          AND i.image_digest <> i.digest);
END $$;

-- Whether weir.digest_images has a final entry for a digest. An unreadable or
-- filtered entry is not final: the provider's response or the platform filter can change.
CREATE OR REPLACE FUNCTION weir.is_digest_resolved(p_source text, p_target text) RETURNS boolean LANGUAGE plpgsql STABLE
SET enable_seqscan = off
AS $$
BEGIN
    RETURN (
        SELECT coalesce(bool_and(i.skip IS NULL OR i.skip NOT IN ('unreadable', 'platform_filter')), false) FROM weir.digest_images i
        WHERE (i.repository, i.source, i.digest) = (split_part(p_target, '@', 1), p_source, split_part(p_target, '@', 2)));
END $$;

-- The images of a digest according to weir.digest_images or else to any tag that ever
-- pointed at it. Returns no rows if the provider must be asked.
CREATE OR REPLACE FUNCTION weir.list_known_images(p_source text, p_repository text, p_digest text)
RETURNS TABLE (image_digest text, image_platform text, skip text) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    RETURN QUERY
    WITH stored AS (SELECT * FROM weir.digest_images i WHERE (i.repository, i.source, i.digest) = (p_repository, p_source, p_digest))
    SELECT s.image_digest, s.image_platform, s.skip FROM stored s WHERE NOT EXISTS (SELECT FROM stored u WHERE u.skip = 'unreadable');
    IF FOUND THEN
        RETURN;
    END IF;

    RETURN QUERY
    SELECT t.image_digest, t.image_platform, NULL::text
    FROM (SELECT * FROM weir.tags g WHERE g.image_digest = p_digest AND g.repository = p_repository OFFSET 0) t
    WHERE t.source = p_source AND coalesce(t.skip, 'platform_filter') = 'platform_filter'
    LIMIT 1;
    IF FOUND THEN
        RETURN;
    END IF;

    -- The rows with the same tag and since are the whole index.
    RETURN QUERY
    WITH recorded AS MATERIALIZED (SELECT * FROM weir.tags g WHERE g.digest = p_digest AND g.repository = p_repository)
    SELECT r.image_digest, r.image_platform, r.skip FROM recorded r
    WHERE (r.source, r.tag, r.since) = (
        SELECT c.source, c.tag, c.since FROM recorded c WHERE c.source = p_source GROUP BY c.source, c.tag, c.since
        HAVING bool_and(c.image_digest NOT IN ('', p_digest) AND c.skip IS DISTINCT FROM 'unreadable')
        ORDER BY c.since DESC LIMIT 1);
END $$;

-- Ends the wait of a pinned digest's own rows once its resolution has been attempted.
-- The waiting rows of an index become done without a result, since its images are
-- scanned instead. Rows of any other digest that weir.pin_digests delayed become due.
CREATE OR REPLACE FUNCTION weir.release_digest_rows(p_source text, p_targets text[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    waiting record;
BEGIN
    FOR waiting IN
        SELECT t.id, t.lane_id, t.due_at, t.status, weir.is_pinned_index(t.source, t.target) AS is_index
        FROM weir.target_queue t
        WHERE t.target = ANY (p_targets) AND t.source = p_source AND t.kind = 'digest' AND t.status IN ('pending', 'deferred')
        ORDER BY t.id + 0 FOR NO KEY UPDATE OF t
    LOOP
        CONTINUE WHEN NOT waiting.is_index AND (waiting.status = 'deferred' OR waiting.due_at <= v_now OR waiting.due_at = weir.get_awaiting_input_time());
        DELETE FROM weir.ready WHERE (lane_id, due_at, target_id) = (waiting.lane_id, waiting.due_at, waiting.id);
        CONTINUE WHEN NOT FOUND; -- the row is leased
        IF waiting.is_index THEN
            UPDATE weir.target_queue SET status = 'done', updated_at = v_now WHERE id = waiting.id;
            INSERT INTO weir.moves (lane_id, from_status, to_status, n) VALUES (waiting.lane_id, waiting.status, 'done', 1);
        ELSE
            UPDATE weir.target_queue SET due_at = v_now, updated_at = v_now WHERE id = waiting.id;
            INSERT INTO weir.ready (lane_id, due_at, target_id) VALUES (waiting.lane_id, v_now, waiting.id);
            PERFORM weir.wake_scanners();
        END IF;
    END LOOP;
END $$;

-- Pins p_targets (repository@digest, distinct, sorted bytewise) for p_holder until
-- p_until, and admits their images. A digest with unknown content is admitted as its
-- own image and gets an anchor. While a node is running, its rows wait up to 30 seconds
-- for that anchor, so that an index is not scanned as an image. Returns the sums of
-- weir.admit over the digest rows.
CREATE OR REPLACE FUNCTION weir.pin_digests(p_source text, p_holder text, p_until timestamptz, p_query text, p_priority integer, p_targets text[])
RETURNS TABLE (added bigint, cold bigint, raised bigint, total bigint) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    newly_pinned text[];
    newly_known text[];
    unverified text[];
    images text[];
    unresolved text[];
    delay interval := '0';
    is_temporary boolean := p_holder <> 'manual';
BEGIN
    WITH pinned AS (
        INSERT INTO weir.pins (source, repository, digest, holder, until)
        SELECT p_source, split_part(target, '@', 1), split_part(target, '@', 2), p_holder, p_until FROM unnest(p_targets) target
        ON CONFLICT DO NOTHING
        RETURNING repository, digest
    )
    SELECT array_agg(p.repository || '@' || p.digest) INTO newly_pinned FROM pinned p;

    -- The EXISTS tests skip the function call for a digest that was never tagged.
    WITH copied AS (
        INSERT INTO weir.digest_images (source, repository, digest, image_digest, image_platform, skip)
        SELECT p_source, d.repository, d.digest, k.image_digest, k.image_platform, k.skip
        FROM (
            SELECT n.* FROM (SELECT split_part(target, '@', 1) AS repository, split_part(target, '@', 2) AS digest FROM unnest(p_targets) target) n
            WHERE (EXISTS (SELECT FROM weir.tags t WHERE t.image_digest = n.digest AND t.repository = n.repository OFFSET 0)
                   OR EXISTS (SELECT FROM weir.tags t WHERE t.digest = n.digest AND t.repository = n.repository OFFSET 0))
              AND NOT EXISTS (SELECT FROM weir.digest_images i WHERE (i.repository, i.source, i.digest) = (n.repository, p_source, n.digest) OFFSET 0)
            OFFSET 0
        ) d, weir.list_known_images(p_source, d.repository, d.digest) k
        ON CONFLICT DO NOTHING
        RETURNING repository, digest
    )
    SELECT array_agg(DISTINCT c.repository || '@' || c.digest) INTO newly_known FROM copied c;
    IF newly_known IS NOT NULL THEN
        PERFORM weir.release_digest_rows(p_source, newly_known);
    END IF;

    SELECT array_agg(DISTINCT n.target COLLATE "C") FILTER (WHERE i.digest IS NULL),
           array_agg(DISTINCT i.repository || '@' || i.image_digest) FILTER (WHERE i.digest IS NOT NULL AND i.skip IS NULL),
           array_agg(DISTINCT n.target COLLATE "C") FILTER (WHERE i.digest IS NULL OR i.skip = 'platform_filter')
    INTO unverified, images, unresolved
    FROM unnest(p_targets) n (target)
    LEFT JOIN LATERAL (
        SELECT * FROM weir.digest_images x
        WHERE (x.repository, x.source, x.digest) = (split_part(n.target, '@', 1), p_source, split_part(n.target, '@', 2)) OFFSET 0
    ) i ON true;

    -- 15 seconds is configstore.NodeTimeout.
    IF unresolved IS NOT NULL AND EXISTS (SELECT FROM weir.nodes n WHERE n.seen_at > clock_timestamp() - interval '15 seconds') THEN
        SELECT CASE WHEN a.added > 0 THEN interval '30 seconds' ELSE '0' END INTO delay
        FROM weir.admit(p_source, NULL, 'anchor', NULL, p_priority, unresolved, p_raise => true, p_is_temporary => is_temporary) a;
    ELSIF unresolved IS NOT NULL THEN
        INSERT INTO weir.unresolved_digests (priority, has_temporary_priority, source, target)
        SELECT p_priority, is_temporary, p_source, u.target FROM (SELECT unnest(unresolved) COLLATE "C" INTERSECT SELECT unnest(newly_pinned)) u (target);
    END IF;

    RETURN QUERY
    SELECT coalesce(sum(a.added), 0)::bigint, coalesce(sum(a.cold), 0)::bigint, coalesce(sum(a.raised), 0)::bigint, coalesce(sum(a.total), 0)::bigint
    FROM (
        SELECT * FROM weir.admit(p_source, NULL, 'digest', p_query, p_priority, images, p_raise => true, p_is_temporary => is_temporary)
        WHERE images IS NOT NULL
        UNION ALL
        SELECT * FROM weir.admit(p_source, NULL, 'digest', p_query, p_priority,
                                 ARRAY(SELECT u FROM unnest(unverified) u WHERE u NOT IN (SELECT unnest(images))),
                                 p_raise => true, p_delay => delay, p_is_temporary => is_temporary)
    ) a;
END $$;

-- Admits the anchors of up to p_limit rows of weir.unresolved_digests, deletes those
-- rows and returns their count.
CREATE OR REPLACE FUNCTION weir.admit_digest_anchors(p_limit integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    batch record;
    row_count integer := 0;
BEGIN
    FOR batch IN
        WITH deleted AS (
            DELETE FROM weir.unresolved_digests WHERE ctid = ANY (ARRAY(
                SELECT u.ctid FROM weir.unresolved_digests u
                WHERE u.source = ANY (ARRAY(SELECT s.name FROM weir.sources s WHERE s.running)) LIMIT p_limit FOR UPDATE SKIP LOCKED))
            RETURNING *
        )
        SELECT d.source, d.priority, d.has_temporary_priority, array_agg(DISTINCT d.target) AS targets, count(*) AS size
        FROM deleted d GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
    LOOP
        PERFORM weir.admit(batch.source, NULL, 'anchor', NULL, batch.priority, batch.targets, p_is_temporary => batch.has_temporary_priority);
        row_count := row_count + batch.size;
    END LOOP;
    RETURN row_count;
END $$;

-- Stores the content of a pinned digest and admits its images with the query and
-- priority of the digest's own rows. Empty arrays mean that the content is unknown.
CREATE OR REPLACE FUNCTION weir.record_digest_images(
    p_source text, p_repository text, p_digest text, p_image_digests text[], p_image_platforms text[], p_skips text[]
) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_target text := p_repository || '@' || p_digest;
    images text[];
BEGIN
    IF cardinality(p_image_digests) > 0 THEN
        DELETE FROM weir.digest_images WHERE (repository, source, digest) = (p_repository, p_source, p_digest);
        WITH stored AS (
            INSERT INTO weir.digest_images (source, repository, digest, image_digest, image_platform, skip)
            SELECT p_source, p_repository, p_digest, n.image_digest, n.image_platform, CASE WHEN n.image_digest <> p_digest THEN nullif(n.skip, '') END
            FROM unnest(p_image_digests, p_image_platforms, p_skips) n (image_digest, image_platform, skip)
            ON CONFLICT DO NOTHING
            RETURNING image_digest, skip
        )
        SELECT array_agg(DISTINCT p_repository || '@' || s.image_digest) INTO images FROM stored s WHERE s.skip IS NULL;

        PERFORM weir.admit(p_source, NULL, 'digest', own.query, own.priority, images, p_is_temporary => own.is_temporary)
        FROM (SELECT min(t.query) AS query, coalesce(max(t.priority), 0) AS priority,
                     coalesce((array_agg(t.has_temporary_priority ORDER BY t.priority DESC, t.has_temporary_priority))[1], false) AS is_temporary
              FROM weir.target_queue t WHERE t.target = v_target AND t.source = p_source) own;
    END IF;
    PERFORM weir.release_digest_rows(p_source, ARRAY[v_target]);
END $$;
