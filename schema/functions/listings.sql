-- The initial state of an attempt at a leased anchor. Returns no row if the lease is lost.
CREATE OR REPLACE FUNCTION weir.get_listing_state(p_id bigint, p_token uuid)
RETURNS TABLE (source text, target text, priority integer, attempts integer, is_runnable boolean, stale_before timestamptz,
               missing_since timestamptz, checkpoint json, config_version bigint,
               is_excluded boolean, is_unlisted boolean, is_temporary boolean, push_digest text, push_retries_left integer)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT a.source, a.target, a.priority, a.attempts, a.running AND a.is_configured,
           (SELECT t.stale_before FROM weir.target_queue t WHERE t.id = p_id),
           (SELECT l.missing_since FROM weir.listings l WHERE l.anchor_id = p_id),
           (SELECT c.state FROM weir.listing_checkpoints c WHERE c.anchor_id = p_id),
           (SELECT max(v.id) FROM weir.config_versions v),
           weir.is_excluded(a.source, a.target),
           EXISTS (SELECT FROM weir.unlisted_repositories u WHERE (u.repository, u.source) = (a.target, a.source)),
           coalesce(p.is_temporary, false), coalesce(p.digest, ''), coalesce(p.retries_left, 0)
    FROM weir.leased_anchor(p_id, p_token, false) a
    LEFT JOIN weir.pushed_tags p ON p.anchor_id = p_id;
END $$;

-- The first statement of every write of a listing. It locks the anchor and admits
-- p_targets (sorted bytewise) under its current query and priority. It raises WR001 if
-- the lease is lost, and WR002 if the source or query is no longer configured, which
-- aborts the statements pipelined after it.
CREATE OR REPLACE FUNCTION weir.admit_anchor_digests(p_id bigint, p_token uuid, p_targets text[], p_image_platforms text[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    anchor record;
BEGIN
    SELECT * INTO anchor
    FROM weir.leased_anchor(p_id, p_token, true) a;
    IF NOT FOUND THEN
        RAISE 'the lease on anchor % is lost', p_id USING ERRCODE = 'WR001';
    ELSIF NOT anchor.is_configured THEN
        RAISE 'the source or query of anchor % is not configured', p_id USING ERRCODE = 'WR002';
    END IF;
    IF cardinality(p_targets) > 0 THEN
        PERFORM weir.admit(anchor.source, anchor.platform, 'digest', anchor.query, anchor.priority, p_targets,
                           p_is_temporary => anchor.has_temporary_priority, p_image_platforms => p_image_platforms);
    END IF;
END $$;
