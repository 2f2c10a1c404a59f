-- Whether p_source is running and lists p_query with p_policy_hash.
CREATE OR REPLACE FUNCTION weir.may_discover(p_source text, p_query text, p_policy_hash text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM weir.source_queries q JOIN weir.sources s ON s.name = q.source
        WHERE q.source = p_source AND q.query = p_query AND q.policy_hash = p_policy_hash AND s.running);
END $$;

-- The next query of the rotation, or null if the source has none.
CREATE OR REPLACE FUNCTION weir.rotation_cursor(p_source text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        (SELECT q.query FROM weir.rotations r JOIN weir.source_queries q ON q.source = r.source AND q.query = r.next_query
         WHERE r.source = p_source),
        (SELECT q.query FROM weir.source_queries q LEFT JOIN weir.rotations r ON r.source = q.source
         WHERE q.source = p_source ORDER BY q.position < coalesce(r.next_position, 0), q.position LIMIT 1));
END $$;

-- When the cursor's query is due; a time in the past if it is due now. Listing
-- drivers do not wait for pass_interval before a query that has never completed a pass.
CREATE OR REPLACE FUNCTION weir.cursor_due_at(p_source text, p_pass_interval interval) RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
    cursor_query text := weir.rotation_cursor(p_source);
BEGIN
    RETURN (
        SELECT coalesce(greatest(
            q.backoff_until,
            r.rested_since + CASE WHEN s.driver = 'dockerhub-search' OR q.deep_at IS NOT NULL THEN p_pass_interval ELSE '0' END), now())
        FROM weir.current_queries q
        JOIN weir.sources s ON s.name = q.source
        LEFT JOIN weir.rotations r ON r.source = q.source
        WHERE q.source = p_source AND q.query = cursor_query);
END $$;

-- The pass to dispatch now, if any: of the cursor's query and the requests, the
-- one that has been due longest.
CREATE OR REPLACE FUNCTION weir.due_pass(p_source text, p_pass_interval interval) RETURNS TABLE (query text, requested boolean) LANGUAGE plpgsql STABLE AS $$
DECLARE
    cursor_at timestamptz;
BEGIN
    IF EXISTS (SELECT FROM weir.rotations r WHERE r.source = p_source AND r.token IS NOT NULL) THEN
        RETURN;
    END IF;
    cursor_at := weir.cursor_due_at(p_source, p_pass_interval);
    RETURN QUERY
        SELECT a.query, true FROM weir.pass_requests a JOIN weir.source_queries q ON q.source = a.source AND q.query = a.query
        WHERE a.source = p_source AND (cursor_at > now() OR a.requested_at <= cursor_at)
        ORDER BY a.requested_at LIMIT 1;
    IF NOT FOUND AND cursor_at <= now() THEN
        RETURN QUERY SELECT weir.rotation_cursor(p_source), false;
    END IF;
END $$;

-- Ends a pass lease without completion, so the cursor and the incomplete flag are unchanged. With
-- p_back_off the query backs off and its request is deleted; otherwise the pass
-- is due again immediately. Returns whether the lease was the caller's.
CREATE OR REPLACE FUNCTION weir.release_pass(p_source text, p_owner text, p_token text, p_category text, p_status integer, p_requests integer,
    p_back_off boolean) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    rotation weir.rotations;
BEGIN
    SELECT * INTO rotation FROM weir.rotations r WHERE r.source = p_source AND r.owner = p_owner AND r.token = p_token FOR UPDATE;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    UPDATE weir.rotations SET owner = NULL, token = NULL, expires_at = NULL, query = NULL, requested = NULL, pass_id = NULL
    WHERE source = p_source;
    UPDATE weir.passes
    SET outcome = 'failed', finished_at = clock_timestamp(), category = p_category, http_status = nullif(p_status, 0),
        requests = greatest(requests, p_requests)
    WHERE id = rotation.pass_id;

    IF p_back_off THEN
        UPDATE weir.query_states q
        SET category = p_category, http_status = nullif(p_status, 0), failures = q.failures + 1,
            backoff_until = clock_timestamp() + weir.backoff(q.failures + 1, s.retry_backoff_min, s.retry_backoff_max)
        FROM weir.sources s WHERE s.name = p_source AND q.source = p_source AND q.query = rotation.query;
        DELETE FROM weir.pass_requests WHERE source = p_source AND pass_id = rotation.pass_id;
    ELSE
        UPDATE weir.pass_requests SET pass_id = NULL WHERE source = p_source AND pass_id = rotation.pass_id;
    END IF;
    RETURN true;
END $$;
