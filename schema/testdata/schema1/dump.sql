SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA weir;
CREATE TYPE weir.river_job_state AS ENUM (
    'available',
    'cancelled',
    'completed',
    'discarded',
    'pending',
    'retryable',
    'running',
    'scheduled'
);
CREATE FUNCTION weir.abandon_pass(p_source text, p_owner text, p_token text, p_category text, p_status integer, p_requests integer, p_at_fault boolean) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    held weir.rotations;
BEGIN
    SELECT * INTO held FROM weir.rotations r WHERE r.source = p_source AND r.owner = p_owner AND r.token = p_token FOR UPDATE;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    UPDATE weir.rotations SET owner = NULL, token = NULL, expires_at = NULL, query = NULL, requested = NULL, pass_id = NULL
    WHERE source = p_source;
    UPDATE weir.passes
    SET outcome = 'failed', finished_at = clock_timestamp(), category = p_category, http_status = nullif(p_status, 0),
        requests = greatest(requests, p_requests)
    WHERE id = held.pass_id;
    IF p_at_fault THEN
        UPDATE weir.query_states q
        SET category = p_category, http_status = nullif(p_status, 0), failures = q.failures + 1,
            backoff_until = clock_timestamp() + weir.backoff(q.failures + 1, s.retry_backoff_min, s.retry_backoff_max)
        FROM weir.sources s WHERE s.name = p_source AND q.source = p_source AND q.query = held.query;
        DELETE FROM weir.pass_requests WHERE source = p_source AND pass_id = held.pass_id;
    ELSE
        UPDATE weir.pass_requests SET pass_id = NULL WHERE source = p_source AND pass_id = held.pass_id;
    END IF;
    RETURN true;
END $$;
CREATE FUNCTION weir.acquire_contents(p_ids bigint[], p_tokens uuid[], p_digests text[]) RETURNS TABLE(slot integer, state text, result text, wait interval)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_column
DECLARE
    v_now timestamptz := clock_timestamp();
    granted integer[];
    others integer[];
    claim record;
    held weir.contents;
    held_since timestamptz;
BEGIN
    PERFORM FROM weir.leases l WHERE l.target_id = ANY (p_ids) ORDER BY l.target_id FOR NO KEY UPDATE;
    -- Most content is new, and is granted in one statement.
    WITH asked AS MATERIALIZED (
        SELECT a.slot::integer, a.id, a.token, a.digest COLLATE "C", t.scanner
        FROM unnest(p_ids, p_tokens, p_digests) WITH ORDINALITY a (id, token, digest, slot)
        JOIN weir.leases l ON l.target_id BETWEEN a.id AND a.id AND l.token = a.token AND NOT l.anchor AND l.expires_at > v_now
        JOIN weir.target_queue t ON t.id BETWEEN a.id AND a.id
        ORDER BY 4, 5
    ), added AS (
        INSERT INTO weir.contents (digest, scanner, state, target_id, token)
        SELECT a.digest, a.scanner, 'leased', a.id, a.token FROM asked a
        ON CONFLICT DO NOTHING
        RETURNING target_id, digest
    ), noted AS (
        UPDATE weir.leases l SET content = n.digest, same_as = NULL, scanned_at = NULL
        FROM added n WHERE l.target_id BETWEEN n.target_id AND n.target_id
    )
    SELECT array_agg(a.slot) FILTER (WHERE a.added), array_agg(a.slot) FILTER (WHERE NOT a.added) INTO granted, others
    FROM (SELECT q.slot, (q.id, q.digest) IN (SELECT n.target_id, n.digest FROM added n) AS added FROM asked q) a;
    RETURN QUERY SELECT unnest(granted), 'granted', '', interval '0';
    FOREACH slot IN ARRAY coalesce(others, '{}') LOOP
        SELECT t.id, p_tokens[acquire_contents.slot] AS token, p_digests[acquire_contents.slot] AS digest, t.scanner,
               greatest(t.stale_before, v_now - (SELECT s.rescan_interval FROM weir.sources s WHERE s.name = t.source), '-infinity') AS stale_before
        INTO claim FROM weir.target_queue t WHERE t.id = p_ids[acquire_contents.slot];
        SELECT * INTO held FROM weir.contents c WHERE c.digest = claim.digest AND c.scanner = claim.scanner FOR NO KEY UPDATE;
        SELECT l.claimed_at INTO held_since FROM weir.leases l
        WHERE l.target_id = held.target_id AND l.token = held.token AND l.token <> claim.token AND l.expires_at > v_now;
        result := '';
        wait := '0';
        IF held.state = 'scanned' AND held.scanned_at > claim.stale_before THEN
            state := 'scanned';
            result := coalesce(held.result::text, '');
            UPDATE weir.leases SET content = NULL, same_as = held.target_id, scanned_at = held.scanned_at WHERE target_id = claim.id;
        ELSIF held.state = 'submitted' AND held.expires_at > v_now THEN
            state := 'submitted';
            wait := least(held.expires_at - v_now, '1 minute');
        ELSIF held.state = 'leased' AND held_since IS NOT NULL THEN
            state := 'busy';
            wait := least(greatest((v_now - held_since) / 2, '500 milliseconds'), '1 minute');
        ELSE
            state := 'granted';
            UPDATE weir.contents c
            SET state = 'leased', target_id = claim.id, token = claim.token, expires_at = NULL, scanned_at = NULL, result = NULL
            WHERE c.digest = claim.digest AND c.scanner = claim.scanner;
            UPDATE weir.leases SET content = claim.digest, same_as = NULL, scanned_at = NULL WHERE target_id = claim.id;
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;
CREATE FUNCTION weir.admit(p_source text, p_platform text, p_kind text, p_query text, p_priority integer, p_targets text[]) RETURNS TABLE(added bigint, cold bigint, wanted bigint)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    v_platform text;
    v_scanners text[];
    v_lanes integer[];
    new_targets text[];
    new_scanners integer[];
BEGIN
    SELECT coalesce(p_platform, s.platform),
           CASE p_kind WHEN 'anchor' THEN '{""}' ELSE ARRAY(SELECT c.name FROM weir.scanners c ORDER BY c.name) END
    INTO v_platform, v_scanners
    FROM weir.sources s WHERE s.name = p_source AND s.configured;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    SELECT array_agg(g.target) FILTER (WHERE known.cold IS NOT TRUE AND known.present IS NOT TRUE),
           array_agg(g.scanner) FILTER (WHERE known.cold IS NOT TRUE AND known.present IS NOT TRUE),
           count(*) FILTER (WHERE known.own_cold OR (known.cold AND NOT known.present)),
           count(*)
    INTO new_targets, new_scanners, cold, wanted
    FROM (SELECT u.target, generate_series(1, cardinality(v_scanners)) AS scanner FROM (SELECT unnest(p_targets) AS target) u) g,
    LATERAL (
        SELECT bool_or(t.scanner = v_scanners[g.scanner]) AS present, bool_or(t.status = 'cold') AS cold,
               bool_or(t.scanner = v_scanners[g.scanner] AND t.status = 'cold') AS own_cold
        FROM weir.target_queue t
        WHERE t.target = g.target AND t.source = p_source AND t.platform = v_platform AND t.kind = p_kind
    ) known;
    added := 0;
    IF new_targets IS NOT NULL THEN
        FOR i IN 1..cardinality(v_scanners) LOOP
            v_lanes[i] := weir.lane(p_source, v_platform, p_kind, v_scanners[i], p_query, p_priority);
        END LOOP;
        WITH admitted AS (
            INSERT INTO weir.target_queue (source, platform, kind, scanner, target, query, priority, lane_id, due_at, created_at, updated_at)
            SELECT p_source, v_platform, p_kind, v_scanners[n.scanner], n.target, p_query, p_priority, v_lanes[n.scanner], v_now, v_now, v_now
            FROM (SELECT unnest(new_targets) AS target, unnest(new_scanners) AS scanner) n
            ON CONFLICT ON CONSTRAINT target_queue_identity DO NOTHING
            RETURNING id, lane_id
        ), queued AS (
            INSERT INTO weir.ready (lane_id, due_at, target_id) SELECT a.lane_id, v_now, a.id FROM admitted a
        ), moved AS (
            INSERT INTO weir.moves (lane_id, to_status, n) SELECT a.lane_id, 'pending', count(*) FROM admitted a GROUP BY a.lane_id
            RETURNING n
        )
        SELECT coalesce(sum(m.n), 0) INTO added FROM moved m;
        IF p_kind = 'digest' THEN
            PERFORM weir.wake_scanners();
        END IF;
    END IF;
    RETURN NEXT;
END $$;
CREATE FUNCTION weir.adopt(p_source text, p_query text, p_targets text[]) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_platform text := (SELECT s.platform FROM weir.sources s WHERE s.name = p_source);
    configured text[] := ARRAY(SELECT q.query FROM weir.source_queries q WHERE q.source = p_source);
    anchor record;
    lane integer;
    repositories text[];
    retired text[];
BEGIN
    IF p_query <> ALL (configured) THEN
        RETURN 0;
    END IF;
    FOR anchor IN
        SELECT t.* FROM weir.target_queue t
        WHERE t.target = ANY (p_targets) AND t.source = p_source AND t.platform = v_platform AND t.kind = 'anchor'
          AND t.status <> 'cold' AND t.query <> ALL (configured)
        ORDER BY t.id + 0
        FOR NO KEY UPDATE
    LOOP
        lane := weir.lane(p_source, v_platform, 'anchor', '', p_query, anchor.priority);
        UPDATE weir.target_queue SET query = p_query, lane_id = lane, updated_at = clock_timestamp() WHERE id = anchor.id;
        UPDATE weir.ready SET lane_id = lane WHERE (lane_id, due_at, target_id) = (anchor.lane_id, anchor.due_at, anchor.id);
        UPDATE weir.revisits SET lane_id = lane WHERE target_id = anchor.id;
        repositories := repositories || anchor.target;
        retired := retired || anchor.query;
    END LOOP;
    IF repositories IS NULL THEN
        RETURN 0;
    END IF;
    -- "A" follows "@", so the range is every digest of the repository.
    UPDATE weir.target_queue SET query = p_query, updated_at = clock_timestamp()
    WHERE id = ANY (ARRAY(
        SELECT t.id FROM unnest(repositories, retired) r (name, query)
        JOIN weir.target_queue t ON t.target > r.name || '@' AND t.target < r.name || 'A'
        WHERE t.source = p_source AND t.platform = v_platform AND t.status <> 'cold' AND t.query = r.query
        ORDER BY t.id + 0
        FOR NO KEY UPDATE OF t));
    RETURN cardinality(repositories);
END $$;
CREATE FUNCTION weir.after_failure(p_source text, p_anchor boolean, p_attempt integer, p_outcome text, p_delay interval, OUT status text, OUT delay interval) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    s weir.sources;
BEGIN
    SELECT * INTO s FROM weir.sources WHERE name = p_source;
    IF NOT p_anchor AND p_attempt >= s.max_attempts THEN
        status := 'failed';
    ELSIF p_outcome = 'expired' AND p_attempt = 1 THEN
        status := 'pending';
    ELSE
        status := 'deferred';
        delay := greatest(p_delay, weir.backoff(p_attempt - (p_outcome = 'expired')::integer,
            CASE WHEN p_anchor THEN s.retry_backoff_min ELSE s.scan_backoff_min END,
            CASE WHEN p_anchor THEN s.retry_backoff_max ELSE s.scan_backoff_max END));
    END IF;
END $$;
CREATE FUNCTION weir.backoff(p_attempt integer, p_min interval, p_max interval) RETURNS interval
    LANGUAGE sql
    AS $$
    SELECT make_interval(secs => greatest(date_part('epoch', p_min), least(
        date_part('epoch', p_max) * (1 - random() / 4),
        date_part('epoch', p_min) * 2 ^ least(p_attempt - 1, 60) * (1 + random() / 4))))
$$;
CREATE FUNCTION weir.begin_tags(p_source text, p_repository text, p_tags text[], p_digests text[], p_image_digests text[], p_image_platforms text[], p_skips text[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    PERFORM weir.lock_tags(p_repository);
    WITH begun AS (
        INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform, skip)
        SELECT p_source, p_repository, n.tag, n.digest, n.image_digest, n.image_platform, nullif(n.skip, '')
        FROM (SELECT unnest(p_tags) AS tag, unnest(p_digests) AS digest, unnest(p_image_digests) AS image_digest,
                     unnest(p_image_platforms) AS image_platform, unnest(p_skips) AS skip) n
        WHERE NOT EXISTS (
            SELECT FROM weir.tags t WHERE t.repository = p_repository AND t.source = p_source AND t.tag = n.tag AND t.until IS NULL OFFSET 0)
        RETURNING skip
    )
    INSERT INTO weir.skip_deltas (source, reason, n)
    SELECT p_source, b.skip, count(*) FROM begun b WHERE b.skip IS NOT NULL GROUP BY b.skip;
END $$;
CREATE FUNCTION weir.check_cold_transition() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    event weir.policy_events;
BEGIN
    IF OLD.hold_event_id IS NULL THEN
        SELECT * INTO event FROM weir.policy_events e
        WHERE e.id = NEW.hold_event_id AND NOT EXISTS (SELECT FROM weir.policy_events r WHERE r.reverses_id = NEW.hold_event_id);
    ELSE
        SELECT * INTO event FROM weir.policy_events r WHERE r.reverses_id = OLD.hold_event_id;
    END IF;
    IF (event.target_id, event.from_status, event.to_status, event.query) IS DISTINCT FROM (OLD.id, OLD.status, NEW.status, OLD.query) THEN
        RAISE integrity_constraint_violation
        USING MESSAGE = format('row %s has no audit event from %s to %s; use weir policy apply', OLD.id, OLD.status, NEW.status);
    END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION weir.check_events() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    IF EXISTS (
        SELECT FROM added e
        LEFT JOIN weir.policy_applies a ON a.id = e.apply_id
        LEFT JOIN weir.policy_applies held ON held.hash = a.reverses
        WHERE a.id IS NULL OR (a.reverses IS NULL) <> (e.reverses_id IS NULL)
           OR e.reverses_id IS NOT NULL AND (
                  SELECT (h.apply_id, h.target_id, h.from_status) = (held.id, e.target_id, e.to_status)
                  FROM weir.policy_events h WHERE h.id = e.reverses_id) IS NOT TRUE
    ) THEN
        RAISE integrity_constraint_violation USING MESSAGE = 'an audit event matches neither its apply nor the event that it reverses';
    END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION weir.claim(p_scanner text, p_sources text[], p_owner text, p_lease interval, p_tokens uuid[], p_turn integer, p_lanes integer[], p_dues timestamp with time zone[], p_ids bigint[]) RETURNS TABLE(lane integer, source text, ids bigint[], targets text[], attempts integer[], dues timestamp with time zone[])
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_column
DECLARE
    v_now timestamptz := clock_timestamp();
    v_kind text := CASE p_scanner WHEN '' THEN 'anchor' ELSE 'digest' END;
    level record;
    line integer[];
    unspent integer[] := '{}'; -- lanes that filled their share and may have more
    from_due timestamptz;
    from_id bigint;
    share integer;
    allowed integer;
    taken integer := 0;
BEGIN
    FOR level IN
        SELECT array_agg(l.id) AS lanes, array_agg(l.source) AS sources, array_agg(l.max_per_hour) AS paces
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
        line := level.lanes[p_turn % cardinality(level.lanes) + 1:] || level.lanes[:p_turn % cardinality(level.lanes)];
        WHILE cardinality(line) > 0 OR cardinality(unspent) > 0 LOOP
            IF cardinality(line) = 0 THEN
                line := unspent;
                unspent := '{}';
            END IF;
            lane := line[1];
            share := (cardinality(p_tokens) - taken + cardinality(line) - 1) / cardinality(line);
            line := line[2:];
            from_due := coalesce(p_dues[array_position(p_lanes, lane)], '-infinity');
            from_id := coalesce(p_ids[array_position(p_lanes, lane)], 0);
            source := level.sources[array_position(level.lanes, lane)];
            allowed := share;
            IF v_kind = 'digest' AND level.paces[array_position(level.lanes, lane)] IS NOT NULL THEN
                allowed := weir.take_pace(source, level.paces[array_position(level.lanes, lane)], share);
                CONTINUE WHEN allowed = 0;
            END IF;
            WITH unqueued AS (
                DELETE FROM weir.ready d WHERE d.ctid = ANY (ARRAY(
                    SELECT r.ctid FROM weir.ready r
                    WHERE r.lane_id = lane AND r.due_at <= v_now AND (r.due_at, r.target_id) >= (from_due, from_id)
                    ORDER BY r.due_at, r.target_id
                    LIMIT allowed
                    FOR UPDATE SKIP LOCKED))
                RETURNING d.target_id, d.due_at
            ), claimed AS (
                SELECT array_agg(t.id) AS ids, array_agg(t.target) AS targets, array_agg(t.attempts + 1) AS attempts,
                       array_agg(u.due_at) AS dues, count(*) AS n, count(*) FILTER (WHERE t.status = 'deferred') AS deferred
                FROM unqueued u JOIN weir.target_queue t ON t.id BETWEEN u.target_id AND u.target_id
            ), leased AS (
                INSERT INTO weir.leases (target_id, token, lane_id, anchor, owner, claimed_at, expires_at)
                SELECT unnest(c.ids), unnest(p_tokens[taken + 1:taken + c.n]), lane, v_kind = 'anchor', p_owner, v_now, v_now + p_lease
                FROM claimed c
            ), moved AS (
                INSERT INTO weir.moves (lane_id, from_status, to_status, n)
                SELECT lane, m.status, 'leased', m.n
                FROM claimed c, LATERAL (VALUES ('pending', c.n - c.deferred), ('deferred', c.deferred)) m (status, n) WHERE m.n > 0
            )
            SELECT c.ids, c.targets, c.attempts, c.dues INTO ids, targets, attempts, dues FROM claimed c;
            CONTINUE WHEN ids IS NULL;
            RETURN NEXT;
            taken := taken + cardinality(ids);
            IF taken = cardinality(p_tokens) THEN
                RETURN;
            ELSIF cardinality(ids) = share THEN
                unspent := unspent || lane;
            END IF;
        END LOOP;
    END LOOP;
END $$;
CREATE FUNCTION weir.discovery_due(p_sources text[], p_rests interval[]) RETURNS text[]
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN ARRAY(
        SELECT s.name FROM unnest(p_sources, p_rests) c (name, rest) JOIN weir.sources s ON s.name = c.name
        WHERE s.running AND (
            EXISTS (SELECT FROM weir.due_pass(s.name, c.rest))
            OR EXISTS (SELECT FROM weir.retry_work w WHERE w.source = s.name AND w.due_at <= now() AND w.status = 'pending')));
END $$;
CREATE FUNCTION weir.discovery_is_busy(source text) RETURNS boolean
    LANGUAGE sql
    AS $_$
    SELECT EXISTS (SELECT FROM weir.rotations r WHERE r.source = $1 AND r.expires_at > clock_timestamp())
        OR EXISTS (SELECT FROM weir.retries r WHERE r.source = $1 AND r.token IS NOT NULL AND r.expires_at > clock_timestamp())
$_$;
CREATE FUNCTION weir.due_pass(p_source text, p_rest interval) RETURNS TABLE(query text, requested boolean)
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    turn_at timestamptz;
BEGIN
    IF EXISTS (SELECT FROM weir.rotations r WHERE r.source = p_source AND r.token IS NOT NULL) THEN
        RETURN;
    END IF;
    turn_at := weir.turn_due_at(p_source, p_rest);
    RETURN QUERY
        SELECT a.query, true FROM weir.pass_requests a JOIN weir.source_queries q ON q.source = a.source AND q.query = a.query
        WHERE a.source = p_source AND (turn_at > now() OR a.requested_at <= turn_at)
        ORDER BY a.requested_at LIMIT 1;
    IF NOT FOUND AND turn_at <= now() THEN
        RETURN QUERY SELECT weir.rotation_cursor(p_source), false;
    END IF;
END $$;
CREATE FUNCTION weir.expire_leases(p_anchor boolean, p_limit integer) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    ids bigint[];
    tokens uuid[];
BEGIN
    SELECT array_agg(x.target_id), array_agg(x.token) INTO ids, tokens FROM (
        SELECT l.target_id, l.token FROM weir.leases l
        WHERE l.expires_at <= v_now AND l.anchor = p_anchor
        ORDER BY l.target_id LIMIT p_limit
        FOR UPDATE SKIP LOCKED
    ) x;
    IF ids IS NULL THEN
        RETURN 0;
    END IF;
    PERFORM weir.settle(p_anchor, ids, tokens, array_fill('expired'::text, ARRAY[cardinality(ids)]), '{}', '{}');
    RETURN cardinality(ids);
END $$;
CREATE FUNCTION weir.extend(p_anchor boolean, p_ids bigint[], p_tokens uuid[], p_lease interval, p_reserve boolean) RETURNS integer[]
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    extended integer[];
BEGIN
    WITH updated AS (
        UPDATE weir.leases l
        SET expires_at = greatest(v_now + p_lease, CASE WHEN l.reserved AND NOT p_reserve THEN l.expires_at END),
            reserved = l.reserved OR p_reserve
        FROM unnest(p_ids, p_tokens) WITH ORDINALITY a (id, token, slot)
        WHERE l.target_id BETWEEN a.id AND a.id AND l.token = a.token AND l.anchor = p_anchor AND l.expires_at > clock_timestamp()
        RETURNING a.slot
    )
    SELECT coalesce(array_agg(u.slot), '{}') INTO extended FROM updated u;
    RETURN extended;
END $$;
CREATE FUNCTION weir.fence_batch(p_request_id bigint, p_first_id bigint, p_hold_id bigint) RETURNS TABLE(obstacle text, n bigint)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    request weir.policy_requests;
    b weir.policy_batches;
    ours bigint[];
BEGIN
    SELECT * INTO STRICT request FROM weir.policy_requests WHERE id = p_request_id;
    SELECT * INTO STRICT b FROM weir.policy_batches WHERE request_id = p_request_id AND first_id = p_first_id;
    ours := ARRAY(SELECT t.id FROM weir.target_queue t WHERE t.id = ANY (b.ids) FOR NO KEY UPDATE SKIP LOCKED);
    IF p_hold_id IS NULL THEN
        WITH unqueued AS (
            DELETE FROM weir.ready r WHERE r.ctid = ANY (ARRAY(
                SELECT (SELECT q.ctid FROM weir.ready q WHERE (q.lane_id, q.due_at, q.target_id) = (t.lane_id, t.due_at, t.id))
                FROM weir.target_queue t WHERE t.id = ANY (ours)))
            RETURNING r.target_id
        )
        SELECT coalesce(array_agg(u.target_id), '{}') INTO ours FROM unqueued u;
    END IF;
    -- A new statement, so that it sees whatever was committed before the locks were had.
    RETURN QUERY
    SELECT x.obstacle, count(*) FROM (
        SELECT CASE
            WHEN f.fence IS NOT NULL THEN f.fence
            WHEN (t.source, t.platform, t.kind, t.query, weir.row_version(t.updated_at, t.stale_before), coalesce(t.hold_event_id, 0))
                 IS DISTINCT FROM (request.source, request.platform, e.kind, e.query, e.version, e.event) THEN 'changed'
            WHEN e.status IS DISTINCT FROM CASE WHEN p_hold_id IS NULL THEN t.status ELSE (
                     SELECT CASE WHEN h.apply_id = p_hold_id THEN h.from_status END FROM weir.policy_events h WHERE h.id = e.event
                 ) END THEN 'changed'
            WHEN e.id NOT IN (SELECT unnest(ours)) THEN 'busy'
        END AS obstacle
        FROM unnest(b.ids, b.kinds, b.statuses, b.versions, b.queries, b.events) e (id, kind, status, version, query, event)
        LEFT JOIN weir.target_queue t ON t.id BETWEEN e.id AND e.id
        LEFT JOIN LATERAL (SELECT c.fence FROM weir.fences c WHERE c.target_id = e.id OFFSET 0) f ON true
        OFFSET 0
    ) x
    WHERE x.obstacle IS NOT NULL
    GROUP BY x.obstacle;
END $$;
CREATE FUNCTION weir.is_superseded(source text, target text) RETURNS boolean
    LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    repo text COLLATE "C" := split_part(target, '@', 1);
    wanted text COLLATE "C" := nullif(split_part(target, '@', 2), '');
BEGIN
    RETURN (
        SELECT coalesce(bool_and(t.until IS NOT NULL), false)
        FROM (
            SELECT i.source, i.until FROM weir.tags i WHERE i.image_digest = wanted AND i.repository = repo
            UNION ALL
            SELECT d.source, d.until FROM weir.tags d WHERE d.digest = wanted AND d.repository = repo
        ) t
        WHERE t.source = is_superseded.source);
END
$$;
CREATE FUNCTION weir.lane(p_source text, p_platform text, p_kind text, p_scanner text, p_query text, p_priority integer) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    attribution text := CASE p_kind WHEN 'anchor' THEN p_query END;
    lane integer;
BEGIN
    LOOP
        SELECT l.id INTO lane FROM weir.lanes l
        WHERE (l.kind, l.scanner, l.source, l.platform, l.priority) = (p_kind, p_scanner, p_source, p_platform, p_priority)
          AND l.query IS NOT DISTINCT FROM attribution;
        EXIT WHEN FOUND;
        INSERT INTO weir.lanes (source, platform, kind, scanner, query, priority)
        VALUES (p_source, p_platform, p_kind, p_scanner, attribution, p_priority)
        ON CONFLICT DO NOTHING;
    END LOOP;
    RETURN lane;
END $$;
CREATE FUNCTION weir.lease_holders(p_limit integer) RETURNS TABLE(scanner text, owner text, leases bigint, reserved bigint, oldest_claim timestamp with time zone, newest_claim timestamp with time zone, scanning text[])
    LANGUAGE sql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
    SELECT n.scanner, h.owner, count(*), count(*) FILTER (WHERE h.reserved), min(h.claimed_at), max(h.claimed_at),
           array_agg(DISTINCT n.source) FILTER (WHERE NOT h.reserved)
    FROM (
        SELECT l.lane_id, l.owner, l.reserved, l.claimed_at FROM weir.leases l
        WHERE l.expires_at > now() AND NOT l.anchor ORDER BY l.target_id LIMIT p_limit
    ) h
    JOIN weir.lanes n ON n.id = h.lane_id
    GROUP BY n.scanner, h.owner
$$;
CREATE FUNCTION weir.leased_anchor(p_id bigint, p_token uuid, p_lock boolean) RETURNS TABLE(source text, platform text, target text, query text, priority integer, attempts integer, running boolean, wanted boolean)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_column
BEGIN
    IF p_lock THEN
        PERFORM FROM weir.leases l WHERE l.target_id = p_id AND l.token = p_token FOR NO KEY UPDATE;
        IF NOT FOUND THEN
            RETURN;
        END IF;
        PERFORM FROM weir.target_queue t WHERE t.id = p_id FOR NO KEY UPDATE;
    END IF;
    RETURN QUERY
    SELECT t.source COLLATE "default", t.platform COLLATE "default", t.target COLLATE "default", t.query, t.priority, t.attempts, s.running,
           s.configured AND (t.query IS NULL OR (s.platform = t.platform AND EXISTS (
               SELECT FROM weir.source_queries q WHERE q.source = s.name AND q.query = t.query)))
    FROM weir.leases l, weir.target_queue t, weir.sources s
    WHERE l.target_id = p_id AND l.token = p_token AND l.anchor AND l.expires_at > clock_timestamp()
      AND t.id = p_id AND s.name = t.source COLLATE "default";
END $$;
CREATE FUNCTION weir.lock_tags(p_repository text) RETURNS void
    LANGUAGE sql
    AS $$
    SELECT pg_advisory_xact_lock(hashtextextended('weir.tags ' || p_repository, 0))
$$;
CREATE FUNCTION weir.may_discover(p_source text, p_query text, p_policy_hash text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM weir.source_queries q JOIN weir.sources s ON s.name = q.source
        WHERE q.source = p_source AND q.query = p_query AND q.policy_hash = p_policy_hash AND s.running);
END $$;
CREATE FUNCTION weir.move_batch(p_request_id bigint, p_first_id bigint, p_apply_id bigint) RETURNS bigint
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    b weir.policy_batches;
    total bigint;
BEGIN
    SELECT * INTO STRICT b FROM weir.policy_batches WHERE request_id = p_request_id AND first_id = p_first_id;
    WITH logged AS (
        INSERT INTO weir.policy_events (apply_id, target_id, prior_updated_at, reverses_id, from_status, to_status, query)
        SELECT p_apply_id, t.id, t.updated_at, t.hold_event_id, t.status, CASE t.status WHEN 'cold' THEN e.status ELSE 'cold' END, t.query
        FROM unnest(b.ids, b.statuses) e (id, status) JOIN weir.target_queue t ON t.id BETWEEN e.id AND e.id
        RETURNING id, target_id, from_status, to_status
    ), changed AS (
        UPDATE weir.target_queue t
        SET status = l.to_status, hold_event_id = CASE l.to_status WHEN 'cold' THEN l.id END, updated_at = v_now
        FROM logged l WHERE t.id BETWEEN l.target_id AND l.target_id
        RETURNING t.id, t.lane_id, t.due_at, l.from_status, l.to_status
    ), queued AS (
        INSERT INTO weir.ready (lane_id, due_at, target_id) SELECT c.lane_id, c.due_at, c.id FROM changed c WHERE c.to_status <> 'cold'
    ), moved AS (
        INSERT INTO weir.moves (lane_id, from_status, to_status, n)
        SELECT c.lane_id, c.from_status, c.to_status, count(*) FROM changed c GROUP BY c.lane_id, c.from_status, c.to_status
        RETURNING n
    )
    SELECT coalesce(sum(m.n), 0) INTO total FROM moved m;
    RETURN total;
END $$;
CREATE FUNCTION weir.publish_contents(p_digests text[], p_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    UPDATE weir.contents c SET state = 'scanned', expires_at = NULL, scanned_at = r.finished_at, result = r.result
    FROM (
        SELECT h.digest, r.token, r.finished_at, r.result FROM unnest(p_digests, p_ids) h (digest, id)
        JOIN weir.results r ON r.target_id BETWEEN h.id AND h.id AND r.outcome = 'done'
        ORDER BY h.digest COLLATE "C"
    ) r
    WHERE c.digest BETWEEN r.digest AND r.digest AND c.token = r.token AND c.state = 'leased';
END $$;
CREATE FUNCTION weir.refuse() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = TG_ARGV[0];
END $$;
CREATE FUNCTION weir.release_retry(p_id bigint, p_owner text, p_token text, p_category text, p_status integer, p_wait interval, p_refund boolean) RETURNS boolean
    LANGUAGE plpgsql
    AS $_$
DECLARE
    -- A lease that no worker began has cost no attempt and leaves no trace.
    begun boolean := p_owner <> '';
BEGIN
    UPDATE weir.retries r
    SET owner = NULL, token = NULL, expires_at = NULL,
        attempts = r.attempts - (begun AND p_refund)::integer,
        category = CASE WHEN p_wait IS NULL THEN coalesce(r.category, p_category) ELSE p_category END,
        http_status = CASE WHEN p_wait IS NULL THEN r.http_status ELSE nullif(p_status, 0) END,
        due_at = CASE WHEN p_wait IS NULL THEN now() ELSE now() + greatest(
            least(p_wait, s.retry_backoff_max), weir.backoff(r.attempts, s.retry_backoff_min, s.retry_backoff_max)) END,
        history = CASE WHEN p_refund OR NOT begun THEN r.history ELSE jsonb_path_query_array(
            r.history || jsonb_build_object(
                'attempt', r.attempts, 'at', now(), 'page', r.next_page, 'category', p_category, 'http_status', nullif(p_status, 0)),
            '$[last - 19 to last]') END
    FROM weir.sources s
    WHERE r.id = p_id AND r.owner = p_owner AND r.token = p_token AND s.name = r.source;
    RETURN FOUND;
END $_$;
CREATE FUNCTION weir.requeue(p_ids bigint[], p_stale_before timestamp with time zone) RETURNS bigint
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    locked bigint[] := ARRAY(
        SELECT t.id FROM weir.target_queue t WHERE t.id = ANY (p_ids) AND t.status <> 'cold' ORDER BY t.id FOR NO KEY UPDATE);
    changed bigint;
BEGIN
    UPDATE weir.target_queue SET stale_before = greatest(stale_before, p_stale_before) WHERE id = ANY (locked);
    DELETE FROM weir.revisits WHERE target_id = ANY (locked);
    WITH old AS (
        SELECT t.id, t.status, t.lane_id, t.due_at FROM weir.target_queue t WHERE t.id = ANY (locked)
    ), unqueued AS (
        DELETE FROM weir.ready r WHERE r.ctid = ANY (ARRAY(
            SELECT (SELECT q.ctid FROM weir.ready q WHERE (q.lane_id, q.due_at, q.target_id) = (o.lane_id, o.due_at, o.id))
            FROM old o WHERE o.status = 'deferred'))
        RETURNING r.target_id
    ), chosen AS (
        SELECT o.id, o.status FROM old o WHERE o.status IN ('done', 'failed')
        UNION ALL
        SELECT u.target_id, 'deferred' FROM unqueued u
    ), reset AS (
        UPDATE weir.target_queue t SET status = 'pending', attempts = 0, due_at = v_now, updated_at = v_now
        FROM chosen c WHERE t.id BETWEEN c.id AND c.id
        RETURNING t.id, t.lane_id, c.status
    ), queued AS (
        INSERT INTO weir.ready (lane_id, due_at, target_id) SELECT r.lane_id, v_now, r.id FROM reset r
    ), moved AS (
        INSERT INTO weir.moves (lane_id, from_status, to_status, n)
        SELECT r.lane_id, r.status, 'pending', count(*) FROM reset r GROUP BY r.lane_id, r.status
    )
    SELECT count(*) INTO changed FROM reset;
    IF changed > 0 THEN
        PERFORM weir.wake_scanners();
    END IF;
    RETURN changed;
END $$;
CREATE FUNCTION weir.rescan_bars(p_source text, p_target text, p_query text) RETURNS text[]
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN array_remove(ARRAY[
        CASE WHEN p_query IS NOT NULL
              AND NOT EXISTS (SELECT FROM weir.source_queries q WHERE q.source = p_source AND q.query = p_query) THEN 'retired' END,
        CASE WHEN weir.is_superseded(p_source, p_target) THEN 'superseded' END
    ], NULL);
END $$;
CREATE FUNCTION weir.revisit(p_lane integer, p_interval interval, p_limit integer) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    stale_before timestamptz := clock_timestamp() - p_interval;
    due bigint[];
    barred bigint[];
BEGIN
    IF NOT pg_try_advisory_xact_lock(hashtextextended('weir.revisits', p_lane)) THEN
        RETURN 0;
    END IF;
    SELECT coalesce(array_agg(x.id) FILTER (WHERE NOT x.barred), '{}'), coalesce(array_agg(x.id) FILTER (WHERE x.barred), '{}')
    INTO due, barred
    FROM (
        SELECT t.id, weir.rescan_bars(t.source, t.target, t.query) <> '{}' AS barred
        FROM (
            SELECT r.target_id FROM weir.revisits r
            WHERE r.lane_id = p_lane AND r.settled_at <= stale_before ORDER BY r.settled_at LIMIT p_limit
        ) r JOIN weir.target_queue t ON t.id BETWEEN r.target_id AND r.target_id
        OFFSET 0
    ) x;
    PERFORM weir.requeue(due, stale_before);
    DELETE FROM weir.revisits WHERE target_id = ANY (due); -- requeue passes over a cold row
    UPDATE weir.revisits SET settled_at = stale_before + least(p_interval, '1 day')
    WHERE target_id = ANY (ARRAY(SELECT r.target_id FROM weir.revisits r WHERE r.target_id = ANY (barred) FOR UPDATE SKIP LOCKED));
    RETURN cardinality(due) + cardinality(barred);
END $$;
CREATE FUNCTION weir.river_job_state_in_bitmask(bitmask bit, state weir.river_job_state) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE state
        WHEN 'available' THEN get_bit(bitmask, 7)
        WHEN 'cancelled' THEN get_bit(bitmask, 6)
        WHEN 'completed' THEN get_bit(bitmask, 5)
        WHEN 'discarded' THEN get_bit(bitmask, 4)
        WHEN 'pending'   THEN get_bit(bitmask, 3)
        WHEN 'retryable' THEN get_bit(bitmask, 2)
        WHEN 'running'   THEN get_bit(bitmask, 1)
        WHEN 'scheduled' THEN get_bit(bitmask, 0)
        ELSE 0
    END = 1;
$$;
CREATE FUNCTION weir.rotation_cursor(p_source text) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN coalesce(
        (SELECT q.query FROM weir.rotations r JOIN weir.source_queries q ON q.source = r.source AND q.query = r.next_query
         WHERE r.source = p_source),
        (SELECT q.query FROM weir.source_queries q LEFT JOIN weir.rotations r ON r.source = q.source
         WHERE q.source = p_source ORDER BY q.position < coalesce(r.next_position, 0), q.position LIMIT 1));
END $$;
CREATE FUNCTION weir.row_version(p_updated_at timestamp with time zone, p_stale_before timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT greatest(p_updated_at, p_stale_before) $$;
CREATE FUNCTION weir.settle(p_anchor boolean, p_ids bigint[], p_tokens uuid[], p_outcomes text[], p_results text[], p_delays interval[]) RETURNS integer[]
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    accepted integer[];
    waiting bigint[];
    revisited bigint[];
    revisited_at timestamptz[];
    scanned text[];
    scanned_for bigint[];
BEGIN
    WITH ended AS (
        DELETE FROM weir.leases l
        USING (SELECT generate_series(1, cardinality(p_ids)) AS slot, unnest(p_ids) AS id, unnest(p_tokens) AS token,
                      unnest(p_outcomes) AS outcome, unnest(p_results) AS result, unnest(p_delays) AS delay) a
        WHERE l.target_id BETWEEN a.id AND a.id AND l.token = a.token AND l.anchor = p_anchor
          AND (l.expires_at > clock_timestamp()) = (a.outcome <> 'expired')
        RETURNING l.target_id, l.claimed_at, l.token, l.owner, l.content, l.same_as, l.scanned_at, a.slot, a.outcome, a.result, a.delay
    ), settled AS (
        UPDATE weir.target_queue t
        SET updated_at = v_now,
            attempts = CASE WHEN e.outcome = 'released' THEN t.attempts
                            WHEN t.stale_before > e.claimed_at THEN 0
                            ELSE t.attempts + 1 END,
            status = CASE WHEN e.outcome = 'released' THEN CASE WHEN e.delay > '0' THEN 'deferred' ELSE 'pending' END
                          WHEN t.stale_before > e.claimed_at THEN 'pending'
                          WHEN e.outcome IN ('done', 'failed') THEN e.outcome
                          ELSE (weir.after_failure(t.source, p_anchor, t.attempts + 1, e.outcome, e.delay)).status END,
            due_at = CASE WHEN e.outcome = 'released' THEN v_now + coalesce(e.delay, '0')
                          WHEN t.stale_before > e.claimed_at THEN v_now
                          WHEN e.outcome IN ('done', 'failed') THEN t.due_at
                          ELSE coalesce(v_now + (weir.after_failure(t.source, p_anchor, t.attempts + 1, e.outcome, e.delay)).delay, t.due_at) END
        FROM ended e
        WHERE t.id BETWEEN e.target_id AND e.target_id
        RETURNING e.*, t.lane_id, t.status, greatest(t.attempts + (e.outcome = 'released')::integer, 1) AS attempt,
                  t.status IN ('done', 'failed') AND t.source = ANY (ARRAY(
                      SELECT s.name FROM weir.sources s
                      WHERE CASE WHEN p_anchor THEN s.refresh_interval ELSE s.rescan_interval END IS NOT NULL)) AS revisit
    ), recorded AS (
        INSERT INTO weir.results (target_id, claimed_at, finished_at, token, attempt, outcome, owner, result, same_as, scanned_at)
        SELECT s.target_id, s.claimed_at, v_now, s.token, s.attempt, s.outcome, s.owner, nullif(s.result, '')::json, s.same_as, s.scanned_at
        FROM settled s WHERE NOT p_anchor
    ), moved AS (
        INSERT INTO weir.moves (lane_id, from_status, to_status, n)
        SELECT s.lane_id, 'leased', s.status, count(*) FROM settled s GROUP BY s.lane_id, s.status
    )
    SELECT coalesce(array_agg(s.slot), '{}'),
           array_agg(s.target_id) FILTER (WHERE s.status IN ('pending', 'deferred')),
           array_agg(s.target_id) FILTER (WHERE s.revisit),
           array_agg(coalesce(s.scanned_at, v_now)) FILTER (WHERE s.revisit),
           array_agg(s.content) FILTER (WHERE s.content IS NOT NULL AND s.status = 'done'),
           array_agg(s.target_id) FILTER (WHERE s.content IS NOT NULL AND s.status = 'done')
    INTO accepted, waiting, revisited, revisited_at, scanned, scanned_for
    FROM settled s;
    -- The rarer consequences stay out of the statement above, which every batch pays to start.
    IF waiting IS NOT NULL THEN
        INSERT INTO weir.ready (lane_id, due_at, target_id)
        SELECT t.lane_id, t.due_at, t.id FROM weir.target_queue t WHERE t.id = ANY (waiting);
        IF NOT p_anchor THEN
            PERFORM weir.wake_scanners();
        END IF;
    END IF;
    IF revisited IS NOT NULL THEN
        INSERT INTO weir.revisits (target_id, lane_id, settled_at)
        SELECT t.id, t.lane_id, r.at FROM unnest(revisited, revisited_at) r (id, at)
        JOIN weir.target_queue t ON t.id BETWEEN r.id AND r.id
        ON CONFLICT (target_id) DO UPDATE SET settled_at = excluded.settled_at;
    END IF;
    IF scanned IS NOT NULL THEN
        PERFORM weir.publish_contents(scanned, scanned_for);
    END IF;
    IF cardinality(accepted) = cardinality(p_ids) THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(
        SELECT a.slot::integer FROM unnest(p_ids, p_tokens, p_outcomes) WITH ORDINALITY a (id, token, outcome, slot)
        WHERE a.slot NOT IN (SELECT unnest(accepted))
          AND NOT EXISTS (SELECT FROM weir.results r WHERE r.target_id = a.id AND r.token = a.token AND r.outcome = a.outcome OFFSET 0));
END $$;
CREATE FUNCTION weir.settle_lapsed_discovery(p_source text) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    l record;
BEGIN
    FOR l IN
        SELECT r.source, r.owner, r.token FROM weir.rotations r
        WHERE r.expires_at <= clock_timestamp() AND (p_source IS NULL OR r.source = p_source) FOR UPDATE SKIP LOCKED
    LOOP
        PERFORM weir.abandon_pass(l.source, l.owner, l.token, 'lease_expired', 0, 0, false);
    END LOOP;
    FOR l IN
        SELECT r.id, r.owner, r.token FROM weir.retries r
        WHERE r.token IS NOT NULL AND r.expires_at <= clock_timestamp() AND (p_source IS NULL OR r.source = p_source) FOR UPDATE SKIP LOCKED
    LOOP
        PERFORM weir.release_retry(l.id, l.owner, l.token, 'lease_expired', 0, NULL, false);
    END LOOP;
END $$;
CREATE FUNCTION weir.settled_at(p_id bigint, p_status text, p_updated_at timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    RETURN coalesce(
        (SELECT max(coalesce(r.scanned_at, r.finished_at)) FROM weir.results r WHERE r.target_id = p_id AND r.outcome = p_status),
        p_updated_at);
END $$;
CREATE FUNCTION weir.take_pace(p_source text, p_per_hour integer, p_wanted integer) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    v_now timestamptz := clock_timestamp();
    gap interval := interval '1 hour 2 seconds' / p_per_hour; -- so that no hour holds the saving on top
    opens timestamptz;
    granted integer;
BEGIN
    IF NOT pg_try_advisory_xact_lock(hashtextextended('weir.scan_pace ' || p_source, 0)) THEN
        RETURN 0;
    END IF;
    SELECT greatest(max(p.claimed_at) + gap, v_now - interval '2 seconds') INTO opens FROM weir.scan_pace p WHERE p.source = p_source;
    IF opens > v_now THEN
        RETURN 0;
    END IF;
    granted := least(p_wanted, 1 + floor(date_part('epoch', v_now - opens) * p_per_hour / 3602));
    INSERT INTO weir.scan_pace (source, claimed_at) VALUES (p_source, opens + gap * (granted - 1))
    ON CONFLICT (source) DO UPDATE SET claimed_at = excluded.claimed_at;
    RETURN granted;
END $$;
CREATE FUNCTION weir.turn_due_at(p_source text, p_rest interval) RETURNS timestamp with time zone
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    turn text := weir.rotation_cursor(p_source);
BEGIN
    RETURN (
        SELECT coalesce(greatest(
            q.backoff_until,
            r.rested_since + CASE WHEN s.driver = 'dockerhub-search' OR q.deep_at IS NOT NULL THEN p_rest ELSE '0' END), now())
        FROM weir.current_queries q
        JOIN weir.sources s ON s.name = q.source
        LEFT JOIN weir.rotations r ON r.source = q.source
        WHERE q.source = p_source AND q.query = turn);
END $$;
CREATE FUNCTION weir.wake_scanners() RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    ms bigint := date_part('epoch', clock_timestamp()) * 1000;
BEGIN
    IF abs(ms - coalesce(pg_sequence_last_value('weir.last_wake'), 0)) >= 5 THEN
        PERFORM setval('weir.last_wake', ms), pg_notify('weir_ready', '');
    END IF;
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE weir.activity (
    minute timestamp with time zone NOT NULL,
    source text NOT NULL,
    found bigint NOT NULL,
    resolved bigint NOT NULL,
    scanned bigint NOT NULL
);
CREATE TABLE weir.backfill (
    one boolean DEFAULT true NOT NULL,
    round bigint DEFAULT 1 NOT NULL,
    after_id bigint NOT NULL,
    last_id bigint NOT NULL,
    CONSTRAINT backfill_one_check CHECK (one)
);
CREATE TABLE weir.budgets (
    host text NOT NULL,
    per_minute integer NOT NULL,
    announced_limit integer DEFAULT 0 NOT NULL,
    announced_until timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    tokens double precision DEFAULT 0 NOT NULL,
    granted_at timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    discovery_streak integer DEFAULT 0 NOT NULL,
    used_this_minute bigint DEFAULT 0 NOT NULL,
    used_last_minute bigint DEFAULT 0 NOT NULL,
    cooldown_until timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    CONSTRAINT budget_is_not_overdrawn CHECK ((tokens >= (0)::double precision)),
    CONSTRAINT budget_is_positive CHECK ((per_minute > 0))
)
WITH (fillfactor='10');
CREATE TABLE weir.config_versions (
    id bigint NOT NULL,
    hash text NOT NULL,
    document jsonb NOT NULL,
    published_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE weir.config_versions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weir.config_versions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE weir.contents (
    digest text NOT NULL COLLATE pg_catalog."C",
    scanner text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL,
    target_id bigint NOT NULL,
    token uuid NOT NULL,
    expires_at timestamp with time zone,
    scanned_at timestamp with time zone,
    result json,
    CONSTRAINT contents_expire_when_submitted CHECK (((state = 'submitted'::text) = (expires_at IS NOT NULL))),
    CONSTRAINT contents_state_is_known CHECK ((state = ANY (ARRAY['leased'::text, 'submitted'::text, 'scanned'::text])))
)
WITH (fillfactor='70');
CREATE TABLE weir.folded_counts (
    source text NOT NULL,
    kind text NOT NULL,
    scanner text NOT NULL,
    status text NOT NULL,
    n bigint NOT NULL
)
WITH (fillfactor='30');
CREATE TABLE weir.lanes (
    id integer NOT NULL,
    source text NOT NULL,
    platform text NOT NULL,
    kind text NOT NULL,
    scanner text NOT NULL,
    query text,
    priority integer NOT NULL,
    CONSTRAINT lanes_anchor_has_no_scanner CHECK (((kind = ANY (ARRAY['anchor'::text, 'digest'::text])) AND ((kind = 'anchor'::text) = (scanner = ''::text)))),
    CONSTRAINT lanes_priority_is_bounded CHECK (((priority >= '-100'::integer) AND (priority <= 100)))
);
CREATE TABLE weir.moves (
    moved_at timestamp with time zone DEFAULT now() NOT NULL,
    n bigint NOT NULL,
    lane_id integer NOT NULL,
    from_status text,
    to_status text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0');
CREATE VIEW weir.counts AS
 SELECT c.source,
    c.kind,
    c.scanner,
    c.status,
    (sum(c.n))::bigint AS n
   FROM ( SELECT f.source,
            f.kind,
            f.scanner,
            f.status,
            f.n
           FROM weir.folded_counts f
        UNION ALL
         SELECT l.source,
            l.kind,
            l.scanner,
            m.to_status,
            m.n
           FROM (weir.moves m
             JOIN weir.lanes l ON ((l.id = m.lane_id)))
        UNION ALL
         SELECT l.source,
            l.kind,
            l.scanner,
            m.from_status,
            (- m.n)
           FROM (weir.moves m
             JOIN weir.lanes l ON ((l.id = m.lane_id)))
          WHERE (m.from_status IS NOT NULL)) c
  GROUP BY c.source, c.kind, c.scanner, c.status;
CREATE TABLE weir.credentials (
    id bigint NOT NULL,
    kind text NOT NULL,
    hash bytea NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    token_id bigint,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone,
    revoked_at timestamp with time zone,
    last_used_at timestamp with time zone,
    CONSTRAINT credentials_kind_is_known CHECK ((kind = ANY (ARRAY['token'::text, 'link'::text, 'session'::text]))),
    CONSTRAINT credentials_of_browsers_expire CHECK (((kind = 'token'::text) OR (expires_at IS NOT NULL))),
    CONSTRAINT credentials_role_is_known CHECK ((role = ANY (ARRAY['viewer'::text, 'scanner'::text, 'operator'::text])))
);
ALTER TABLE weir.credentials ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weir.credentials_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE weir.query_states (
    source text NOT NULL,
    query text NOT NULL,
    policy_hash text NOT NULL,
    incomplete boolean NOT NULL,
    deep_at timestamp with time zone,
    listed_at timestamp with time zone,
    category text,
    http_status integer,
    failures integer DEFAULT 0 NOT NULL,
    backoff_until timestamp with time zone
)
WITH (fillfactor='50');
CREATE TABLE weir.source_queries (
    source text NOT NULL,
    query text NOT NULL,
    "position" integer NOT NULL,
    policy_hash text NOT NULL
);
CREATE VIEW weir.current_queries AS
 SELECT q.source,
    q.query,
    q."position",
    q.policy_hash,
    s.incomplete,
    s.deep_at,
    s.listed_at,
    s.category,
    s.http_status,
    s.failures,
    s.backoff_until
   FROM (weir.source_queries q
     LEFT JOIN weir.query_states s ON (((s.source = q.source) AND (s.query = q.query) AND (s.policy_hash = q.policy_hash))));
CREATE TABLE weir.leases (
    target_id bigint NOT NULL,
    claimed_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    token uuid NOT NULL,
    lane_id integer NOT NULL,
    anchor boolean NOT NULL,
    reserved boolean DEFAULT false NOT NULL,
    owner text NOT NULL,
    content text,
    same_as bigint,
    scanned_at timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0');
CREATE VIEW weir.fences AS
 SELECT l.target_id,
        CASE
            WHEN (l.expires_at <= statement_timestamp()) THEN 'current_claim'::text
            WHEN l.anchor THEN 'resolver_lease'::text
            WHEN l.reserved THEN 'result_reservation'::text
            ELSE 'queue_lease'::text
        END AS fence
   FROM weir.leases l
UNION ALL
 SELECT c.target_id,
    'submitted_content'::text AS fence
   FROM weir.contents c
  WHERE ((c.state = 'submitted'::text) AND (c.expires_at > statement_timestamp()));
CREATE TABLE weir.installation (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE weir.lanes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weir.lanes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE SEQUENCE weir.last_wake
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE weir.listings (
    anchor_id bigint NOT NULL,
    listed_at timestamp with time zone NOT NULL,
    completed_at timestamp with time zone,
    missing_since timestamp with time zone,
    http_status integer,
    cut boolean DEFAULT false NOT NULL,
    complete boolean GENERATED ALWAYS AS ((category IS NULL)) STORED NOT NULL,
    category text
)
WITH (fillfactor='70');
CREATE VIEW weir.live_credentials AS
 SELECT c.id,
    c.kind,
    c.hash,
    c.name,
    c.role,
    c.token_id,
    c.expires_at,
    c.last_used_at
   FROM weir.credentials c
  WHERE ((c.revoked_at IS NULL) AND ((c.expires_at IS NULL) OR (c.expires_at > now())) AND ((c.token_id IS NULL) OR (EXISTS ( SELECT
           FROM weir.credentials t
          WHERE ((t.id = c.token_id) AND (t.revoked_at IS NULL))))));
CREATE TABLE weir.logins (
    host text NOT NULL,
    fingerprint text NOT NULL,
    refused boolean NOT NULL,
    blocked_until timestamp with time zone NOT NULL
);
CREATE TABLE weir.missing_credentials (
    node text NOT NULL,
    source text NOT NULL,
    remedy text NOT NULL
);
CREATE TABLE weir.nodes (
    id text NOT NULL,
    version text NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE weir.sources (
    name text NOT NULL,
    driver text NOT NULL,
    platform text NOT NULL,
    registry text,
    configured boolean NOT NULL,
    enabled boolean NOT NULL,
    paused boolean DEFAULT false NOT NULL,
    running boolean GENERATED ALWAYS AS ((configured AND enabled AND (NOT paused))) STORED NOT NULL,
    query_policy_hash text NOT NULL,
    max_attempts integer NOT NULL,
    scan_backoff_min interval NOT NULL,
    scan_backoff_max interval NOT NULL,
    retry_backoff_min interval NOT NULL,
    retry_backoff_max interval NOT NULL,
    max_per_hour integer,
    refresh_interval interval,
    rescan_interval interval,
    revisits_filled boolean DEFAULT true NOT NULL
);
CREATE VIEW weir.open_lanes AS
 SELECT l.id,
    l.source,
    l.kind,
    l.scanner,
    l.query,
    l.priority,
    s.max_per_hour,
        CASE l.kind
            WHEN 'anchor'::text THEN s.refresh_interval
            ELSE s.rescan_interval
        END AS revisit_interval
   FROM (weir.lanes l
     JOIN weir.sources s ON ((s.name = l.source)))
  WHERE (s.running AND ((l.query IS NULL) OR ((s.platform = l.platform) AND (EXISTS ( SELECT
           FROM weir.source_queries q
          WHERE ((q.source = l.source) AND (q.query = l.query)))))));
CREATE TABLE weir.pass_requests (
    source text NOT NULL,
    query text NOT NULL,
    deep boolean NOT NULL,
    requested_at timestamp with time zone DEFAULT now() NOT NULL,
    pass_id bigint
);
CREATE TABLE weir.passes (
    id bigint NOT NULL,
    source text NOT NULL,
    query text NOT NULL,
    kind text NOT NULL,
    outcome text DEFAULT 'running'::text NOT NULL,
    pages integer DEFAULT 0 NOT NULL,
    added bigint DEFAULT 0 NOT NULL,
    requests integer DEFAULT 0 NOT NULL,
    requested boolean NOT NULL,
    category text,
    http_status integer,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    finished_at timestamp with time zone,
    CONSTRAINT passes_finish_with_an_outcome CHECK (((outcome = 'running'::text) = (finished_at IS NULL))),
    CONSTRAINT passes_kind_is_known CHECK ((kind = ANY (ARRAY['ordinary'::text, 'deep'::text]))),
    CONSTRAINT passes_outcome_is_known CHECK ((outcome = ANY (ARRAY['running'::text, 'completed'::text, 'completed_with_retries'::text, 'failed'::text])))
)
WITH (fillfactor='90');
ALTER TABLE weir.passes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weir.passes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE weir.policy_applies (
    id bigint NOT NULL,
    hash text NOT NULL,
    reverses text,
    source text NOT NULL,
    platform text NOT NULL,
    entries bigint NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    applied_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
ALTER TABLE weir.policy_applies ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weir.policy_applies_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE weir.policy_batches (
    request_id bigint NOT NULL,
    first_id bigint NOT NULL,
    ids bigint[] NOT NULL,
    kinds text[] NOT NULL,
    statuses text[] NOT NULL,
    versions timestamp with time zone[] NOT NULL,
    queries text[] NOT NULL,
    events bigint[] NOT NULL
);
CREATE TABLE weir.policy_events (
    id bigint NOT NULL,
    apply_id bigint NOT NULL,
    target_id bigint NOT NULL,
    prior_updated_at timestamp with time zone NOT NULL,
    reverses_id bigint,
    from_status text NOT NULL,
    to_status text NOT NULL,
    query text NOT NULL,
    CONSTRAINT policy_events_hold_or_reactivate CHECK (
CASE
    WHEN (reverses_id IS NULL) THEN ((from_status = ANY (ARRAY['pending'::text, 'deferred'::text])) AND (to_status = 'cold'::text))
    ELSE ((from_status = 'cold'::text) AND (to_status = ANY (ARRAY['pending'::text, 'deferred'::text])))
END)
);
ALTER TABLE weir.policy_events ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weir.policy_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE VIEW weir.policy_log AS
 SELECT a.id,
    a.hash,
    a.reverses,
    a.source,
    a.platform,
    a.entries,
    a.actor,
    a.reason,
    a.applied_at,
    (( SELECT COALESCE(sum(r.entries), (0)::numeric) AS "coalesce"
           FROM weir.policy_applies r
          WHERE (r.reverses = a.hash)))::bigint AS reactivated
   FROM weir.policy_applies a;
CREATE TABLE weir.policy_requests (
    id bigint NOT NULL,
    state text DEFAULT 'staging'::text NOT NULL,
    expires_at timestamp with time zone,
    hash text NOT NULL,
    reverses text,
    source text NOT NULL,
    platform text NOT NULL,
    query_policy_hash text NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    entries bigint DEFAULT 0 NOT NULL,
    progress bigint DEFAULT 0 NOT NULL,
    refusal jsonb,
    requested_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT policy_requests_expire_until_final CHECK (
CASE
    WHEN (expires_at IS NULL) THEN (state = ANY (ARRAY['applied'::text, 'duplicate'::text, 'refused'::text, 'interrupted'::text]))
    ELSE (state = ANY (ARRAY['staging'::text, 'queued'::text, 'running'::text]))
END)
);
ALTER TABLE weir.policy_requests ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weir.policy_requests_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE weir.ready (
    due_at timestamp with time zone NOT NULL,
    target_id bigint NOT NULL,
    lane_id integer NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_cost_delay='0');
CREATE TABLE weir.results (
    target_id bigint NOT NULL,
    claimed_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone NOT NULL,
    token uuid NOT NULL,
    attempt integer NOT NULL,
    outcome text NOT NULL,
    owner text NOT NULL,
    result json,
    same_as bigint,
    scanned_at timestamp with time zone
);
CREATE TABLE weir.retries (
    id bigint NOT NULL,
    source text NOT NULL,
    query text NOT NULL,
    policy_hash text NOT NULL,
    pass_kind text NOT NULL,
    first_page integer NOT NULL,
    last_page integer,
    next_page integer NOT NULL,
    end_page integer,
    again boolean DEFAULT false NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    category text,
    http_status integer,
    history jsonb DEFAULT '[]'::jsonb NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    due_at timestamp with time zone NOT NULL,
    owner text,
    token text,
    expires_at timestamp with time zone,
    CONSTRAINT retries_lease_is_whole CHECK ((num_nulls(owner, token, expires_at) = ANY (ARRAY[0, 3]))),
    CONSTRAINT retries_range_is_valid CHECK (((first_page >= 1) AND (next_page >= first_page) AND COALESCE((last_page >= first_page), (first_page = 1))))
)
WITH (fillfactor='70');
ALTER TABLE weir.retries ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weir.retries_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE VIEW weir.retry_work AS
 SELECT r.id,
    r.source,
    r.query,
    r.pass_kind,
    r.first_page,
    r.last_page,
    r.next_page,
        CASE
            WHEN (r.token IS NOT NULL) THEN 'leased'::text
            WHEN (q.query IS NULL) THEN 'held'::text
            ELSE 'pending'::text
        END AS status,
    r.attempts,
    r.category,
    r.http_status,
    r.created_at,
    r.due_at,
    r.history
   FROM (weir.retries r
     LEFT JOIN weir.source_queries q ON (((q.source = r.source) AND (q.query = r.query) AND (q.policy_hash = r.policy_hash))));
CREATE TABLE weir.revisits (
    target_id bigint NOT NULL,
    settled_at timestamp with time zone NOT NULL,
    lane_id integer NOT NULL
);
CREATE TABLE weir.river_job (
    id bigint NOT NULL,
    state weir.river_job_state DEFAULT 'available'::weir.river_job_state NOT NULL,
    attempt smallint DEFAULT 0 NOT NULL,
    max_attempts smallint DEFAULT 25 NOT NULL,
    attempted_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finalized_at timestamp with time zone,
    scheduled_at timestamp with time zone DEFAULT now() NOT NULL,
    priority smallint DEFAULT 1 NOT NULL,
    args jsonb NOT NULL,
    attempted_by text[],
    errors jsonb[],
    kind text NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    queue text DEFAULT 'default'::text NOT NULL,
    tags character varying(255)[] DEFAULT '{}'::character varying[] NOT NULL,
    unique_key bytea,
    unique_states bit(8),
    CONSTRAINT finalized_or_finalized_at_null CHECK ((((finalized_at IS NULL) AND (state <> ALL (ARRAY['cancelled'::weir.river_job_state, 'completed'::weir.river_job_state, 'discarded'::weir.river_job_state]))) OR ((finalized_at IS NOT NULL) AND (state = ANY (ARRAY['cancelled'::weir.river_job_state, 'completed'::weir.river_job_state, 'discarded'::weir.river_job_state]))))),
    CONSTRAINT kind_length CHECK (((char_length(kind) > 0) AND (char_length(kind) < 128))),
    CONSTRAINT max_attempts_is_positive CHECK ((max_attempts > 0)),
    CONSTRAINT priority_in_range CHECK (((priority >= 1) AND (priority <= 4))),
    CONSTRAINT queue_length CHECK (((char_length(queue) > 0) AND (char_length(queue) < 128)))
);
CREATE SEQUENCE weir.river_job_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE weir.river_job_id_seq OWNED BY weir.river_job.id;
CREATE UNLOGGED TABLE weir.river_leader (
    elected_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    leader_id text NOT NULL,
    name text DEFAULT 'default'::text NOT NULL,
    CONSTRAINT leader_id_length CHECK (((char_length(leader_id) > 0) AND (char_length(leader_id) < 128))),
    CONSTRAINT name_length CHECK ((name = 'default'::text))
);
CREATE TABLE weir.river_migration (
    line text NOT NULL,
    version bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT line_length CHECK (((char_length(line) > 0) AND (char_length(line) < 128))),
    CONSTRAINT version_gte_1 CHECK ((version >= 1))
);
CREATE TABLE weir.river_notification (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (((length(topic) > 0) AND (length(topic) < 128)))
);
CREATE SEQUENCE weir.river_notification_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE weir.river_notification_id_seq OWNED BY weir.river_notification.id;
CREATE TABLE weir.river_queue (
    name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    paused_at timestamp with time zone,
    updated_at timestamp with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE weir.rotations (
    source text NOT NULL,
    next_query text,
    next_position integer DEFAULT 0 NOT NULL,
    rested_since timestamp with time zone,
    owner text,
    token text,
    expires_at timestamp with time zone,
    query text,
    requested boolean,
    pass_id bigint,
    CONSTRAINT rotations_lease_is_whole CHECK ((num_nulls(owner, token, expires_at, query, requested) = ANY (ARRAY[0, 5])))
)
WITH (fillfactor='30');
CREATE TABLE weir.scan_pace (
    source text NOT NULL,
    claimed_at timestamp with time zone NOT NULL
);
CREATE TABLE weir.scanners (
    name text NOT NULL,
    backfilled boolean DEFAULT false NOT NULL
);
CREATE TABLE weir.schema_version (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE weir.schema_version ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME weir.schema_version_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE weir.server_url (
    only_row boolean DEFAULT true NOT NULL,
    url text NOT NULL,
    CONSTRAINT server_url_has_one_row CHECK (only_row)
);
CREATE TABLE weir.skip_deltas (
    n bigint NOT NULL,
    folded boolean DEFAULT false NOT NULL,
    source text NOT NULL,
    reason text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0');
CREATE VIEW weir.skipped AS
 SELECT d.source,
    d.reason,
    (sum(d.n))::bigint AS n
   FROM weir.skip_deltas d
  GROUP BY d.source, d.reason
 HAVING (sum(d.n) <> (0)::numeric);
CREATE TABLE weir.tags (
    since timestamp with time zone DEFAULT now() NOT NULL,
    until timestamp with time zone,
    source text NOT NULL COLLATE pg_catalog."C",
    repository text NOT NULL COLLATE pg_catalog."C",
    tag text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL COLLATE pg_catalog."C",
    image_digest text NOT NULL COLLATE pg_catalog."C",
    image_platform text NOT NULL COLLATE pg_catalog."C",
    skip text,
    CONSTRAINT tags_without_an_image_are_skipped CHECK (((image_digest <> ''::text) OR (skip IS NOT NULL)))
);
CREATE TABLE weir.target_queue (
    id bigint NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    lane_id integer NOT NULL,
    priority integer NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    platform text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    scanner text NOT NULL COLLATE pg_catalog."C",
    target text NOT NULL COLLATE pg_catalog."C",
    query text,
    stale_before timestamp with time zone,
    hold_event_id bigint,
    CONSTRAINT target_queue_is_cold_exactly_with_an_event CHECK (
CASE
    WHEN (hold_event_id IS NULL) THEN (status = ANY ('{pending,deferred,done,failed}'::text[]))
    ELSE (status = 'cold'::text)
END)
)
WITH (fillfactor='45');
ALTER TABLE weir.target_queue ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME weir.target_queue_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE VIEW weir.targets AS
 SELECT t.id,
    t.source,
    t.platform,
    t.kind,
    t.scanner,
    t.target,
    t.query,
        CASE
            WHEN (l.target_id IS NULL) THEN t.status
            ELSE 'leased'::text
        END AS status,
    (t.attempts + ((l.target_id IS NOT NULL))::integer) AS attempts,
    t.priority,
    t.due_at,
    t.created_at,
    t.updated_at,
    l.owner AS lease_owner,
    l.expires_at AS lease_expires_at,
    l.reserved
   FROM (weir.target_queue t
     LEFT JOIN weir.leases l ON ((l.target_id = t.id)));
CREATE TABLE weir.workers (
    scanner text NOT NULL,
    owner text NOT NULL,
    sources text[],
    asked_at timestamp with time zone DEFAULT now() NOT NULL
)
WITH (fillfactor='50');
ALTER TABLE ONLY weir.river_job ALTER COLUMN id SET DEFAULT nextval('weir.river_job_id_seq'::regclass);
ALTER TABLE ONLY weir.river_notification ALTER COLUMN id SET DEFAULT nextval('weir.river_notification_id_seq'::regclass);
INSERT INTO weir.activity VALUES
	('2027-01-06 23:42:00+00', 'hub', 6, 6, 0);
INSERT INTO weir.budgets VALUES
	('127.0.0.1:38747', 6000, 0, '1970-01-01 00:00:00+00', 300, '2027-01-06 23:42:35.251744+00', 3, 29, 0, '1970-01-01 00:00:00+00');
INSERT INTO weir.config_versions OVERRIDING SYSTEM VALUE VALUES
	(1, '29a22f939690312a129e00862e652b594c5706c37a87e44aab85edd68381a064', '{"sources": {"ci": {"url": "", "name": "ci", "scan": {"backoff_max": 21600000000000, "backoff_min": 120000000000, "max_attempts": 8, "max_per_hour": 0, "rescan_interval": 0}, "retry": {"lease": 30000000000, "per_tick": 2, "backoff_max": 21600000000000, "backoff_min": 30000000000}, "driver": "external", "ca_file": "", "enabled": true, "queries": ["nightly"], "platform": "github", "resolver": {"max_tags": 0, "concurrency": 16, "refresh_interval": 0}, "max_pages": 30, "page_size": 100, "deep_interval": 259200000000000, "pass_interval": 300000000000, "requests_per_minute": 150}, "hub": {"url": "http://127.0.0.1:38747", "name": "hub", "scan": {"backoff_max": 21600000000000, "backoff_min": 120000000000, "max_attempts": 8, "max_per_hour": 0, "rescan_interval": 604800000000000}, "retry": {"lease": 30000000000, "per_tick": 2, "backoff_max": 21600000000000, "backoff_min": 3600000000000}, "driver": "dockerhub-search", "ca_file": "", "enabled": true, "queries": ["web", "legacy"], "accounts": [{"username": "fixture", "token_env": "FIXTURE_PASSWORD"}], "platform": "docker", "resolver": {"max_tags": 3, "concurrency": 16, "image_platforms": ["linux/amd64", "linux/arm64"], "refresh_interval": 3600000000000}, "max_pages": 30, "page_size": 2, "deep_interval": 259200000000000, "pass_interval": 0, "requests_per_minute": 6000}}, "scanners": ["syft"], "supervisor": {}}', '2027-01-06 23:42:33.747912+00'),
	(2, 'ef4ccef968bca39a175dab50f2cb463f4ecb8d09cd1873832bedac7798dc2e2d', '{"sources": {"ci": {"url": "", "name": "ci", "scan": {"backoff_max": 21600000000000, "backoff_min": 120000000000, "max_attempts": 8, "max_per_hour": 0, "rescan_interval": 0}, "retry": {"lease": 30000000000, "per_tick": 2, "backoff_max": 21600000000000, "backoff_min": 30000000000}, "driver": "external", "ca_file": "", "enabled": true, "platform": "github", "resolver": {"max_tags": 0, "concurrency": 16, "refresh_interval": 0}, "max_pages": 30, "page_size": 100, "deep_interval": 259200000000000, "pass_interval": 300000000000, "requests_per_minute": 150}, "hub": {"url": "http://127.0.0.1:38747", "name": "hub", "scan": {"backoff_max": 21600000000000, "backoff_min": 120000000000, "max_attempts": 8, "max_per_hour": 0, "rescan_interval": 604800000000000}, "retry": {"lease": 30000000000, "per_tick": 2, "backoff_max": 21600000000000, "backoff_min": 3600000000000}, "driver": "dockerhub-search", "ca_file": "", "enabled": true, "queries": ["web"], "accounts": [{"username": "fixture", "token_env": "FIXTURE_PASSWORD"}], "platform": "docker", "resolver": {"max_tags": 3, "concurrency": 16, "image_platforms": ["linux/amd64", "linux/arm64"], "refresh_interval": 3600000000000}, "max_pages": 30, "page_size": 2, "deep_interval": 259200000000000, "pass_interval": 0, "requests_per_minute": 6000}}, "scanners": ["syft"], "supervisor": {}}', '2027-01-06 23:42:35.389686+00');
INSERT INTO weir.contents VALUES
	('sha256:3670fe8701c8de76687d4ad8021a31ce1684f88bbfe22fd858440767cba1e7a8', 'syft', 'submitted', 12, '88489e13-66a9-4b8c-5ad0-243aaf5ebd28', '2027-01-07 00:42:34.908013+00', NULL, NULL);
INSERT INTO weir.credentials OVERRIDING SYSTEM VALUE VALUES
	(2, 'token', '\xac7e2932d4c140432adba4f3a989126ea624d8eac2ad048709ea59d9347303ef', 'revoked', 'viewer', NULL, '2027-01-06 23:42:34.493184+00', NULL, '2027-01-06 23:42:34.509587+00', NULL),
	(1, 'token', '\xf296b843a01e6e76d8f4cb192e52d43cca01a6749190279f1b2f4b0f50ab56b6', 'build-host', 'scanner', NULL, '2027-01-06 23:42:34.470423+00', NULL, NULL, '2027-01-06 23:42:34.534394+00');
INSERT INTO weir.folded_counts VALUES
	('hub', 'digest', 'syft', 'pending', 12),
	('hub', 'anchor', '', 'pending', 0),
	('hub', 'anchor', '', 'done', 6),
	('hub', 'anchor', '', 'leased', 0);
INSERT INTO weir.installation VALUES
	('961ff1ac-868b-48c3-b251-ed427288e9ee', '2027-01-06 23:42:33.685587+00');
INSERT INTO weir.lanes OVERRIDING SYSTEM VALUE VALUES
	(1, 'hub', 'docker', 'anchor', '', 'legacy', 0),
	(2, 'hub', 'docker', 'anchor', '', 'web', 0),
	(3, 'hub', 'docker', 'anchor', '', NULL, 0),
	(4, 'ci', 'github', 'digest', 'syft', NULL, 0),
	(5, 'hub', 'docker', 'digest', 'syft', NULL, 0);
INSERT INTO weir.leases VALUES
	(10, '2027-01-06 23:42:34.727358+00', '2027-01-07 00:42:34.727358+00', 'df7c6fbf-2342-bad2-75cc-029c9fcafdba', 5, false, false, 'fixture', NULL, NULL, NULL),
	(11, '2027-01-06 23:42:34.75953+00', '2027-01-07 00:42:34.807818+00', '6f4b1967-45bb-dd6f-edae-5315d5a061d5', 5, false, true, 'fixture', NULL, NULL, NULL);
INSERT INTO weir.listings VALUES
	(1, '2027-01-06 23:42:34.158221+00', '2027-01-06 23:42:34.158221+00', NULL, NULL, false, DEFAULT, NULL),
	(2, '2027-01-06 23:42:34.160836+00', '2027-01-06 23:42:34.160836+00', NULL, NULL, false, DEFAULT, NULL),
	(3, '2027-01-06 23:42:34.195076+00', '2027-01-06 23:42:34.195076+00', NULL, NULL, false, DEFAULT, NULL),
	(4, '2027-01-06 23:42:34.197122+00', '2027-01-06 23:42:34.197122+00', NULL, NULL, false, DEFAULT, NULL),
	(6, '2027-01-06 23:42:34.212965+00', '2027-01-06 23:42:34.212965+00', NULL, NULL, false, DEFAULT, NULL),
	(5, '2027-01-06 23:42:34.21228+00', '2027-01-06 23:42:34.21228+00', NULL, NULL, false, DEFAULT, NULL);
INSERT INTO weir.moves VALUES
	('2027-01-06 23:42:34.540839+00', 1, 5, 'pending', 'leased'),
	('2027-01-06 23:42:34.582462+00', 1, 5, 'leased', 'done'),
	('2027-01-06 23:42:34.603754+00', 1, 5, 'pending', 'leased'),
	('2027-01-06 23:42:34.6442+00', 1, 5, 'leased', 'failed'),
	('2027-01-06 23:42:34.656867+00', 1, 5, 'pending', 'leased'),
	('2027-01-06 23:42:34.711654+00', 1, 5, 'leased', 'deferred'),
	('2027-01-06 23:42:34.727284+00', 1, 5, 'pending', 'leased'),
	('2027-01-06 23:42:34.75944+00', 1, 5, 'pending', 'leased'),
	('2027-01-06 23:42:34.819101+00', 1, 5, 'pending', 'leased'),
	('2027-01-06 23:42:34.942503+00', 1, 5, 'leased', 'deferred'),
	('2027-01-06 23:42:34.965287+00', 2, 4, NULL, 'pending'),
	('2027-01-06 23:42:34.999782+00', 1, 4, NULL, 'pending'),
	('2027-01-06 23:42:35.466598+00', 6, 5, 'pending', 'cold');
INSERT INTO weir.passes OVERRIDING SYSTEM VALUE VALUES
	(1, 'hub', 'web', 'deep', 'completed_with_retries', 1, 2, 5, false, 'server_error', 500, '2027-01-06 23:42:33.811015+00', '2027-01-06 23:42:34.13249+00'),
	(2, 'hub', 'legacy', 'deep', 'completed', 2, 4, 2, false, NULL, NULL, '2027-01-06 23:42:34.14789+00', '2027-01-06 23:42:34.160082+00'),
	(3, 'hub', 'web', 'ordinary', 'completed_with_retries', 1, 0, 4, false, 'server_error', 500, '2027-01-06 23:42:34.216018+00', '2027-01-06 23:42:34.546981+00'),
	(4, 'hub', 'legacy', 'ordinary', 'completed', 2, 0, 2, false, NULL, NULL, '2027-01-06 23:42:34.561267+00', '2027-01-06 23:42:34.570967+00'),
	(5, 'hub', 'web', 'ordinary', 'completed_with_retries', 1, 0, 4, false, 'server_error', 500, '2027-01-06 23:42:34.585238+00', '2027-01-06 23:42:34.906929+00'),
	(6, 'hub', 'legacy', 'ordinary', 'completed', 2, 0, 2, false, NULL, NULL, '2027-01-06 23:42:34.919282+00', '2027-01-06 23:42:34.928359+00'),
	(7, 'hub', 'web', 'ordinary', 'failed', 1, 0, 4, false, 'interrupted', NULL, '2027-01-06 23:42:34.941058+00', '2027-01-06 23:42:35.253811+00');
INSERT INTO weir.policy_applies OVERRIDING SYSTEM VALUE VALUES
	(1, 'd4fb555756e1fa86ceef062ae4aba47f3d7b98d0d8f0b0f699bbd3a5ff11d4ac', NULL, 'hub', 'docker', 6, 'operator', 'no longer shipped', '2027-01-06 23:42:35.469676+00');
INSERT INTO weir.policy_events OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 13, '2027-01-06 23:42:34.202624+00', NULL, 'pending', 'cold', 'legacy'),
	(2, 1, 14, '2027-01-06 23:42:34.202624+00', NULL, 'pending', 'cold', 'legacy'),
	(3, 1, 15, '2027-01-06 23:42:34.214068+00', NULL, 'pending', 'cold', 'legacy'),
	(4, 1, 16, '2027-01-06 23:42:34.214068+00', NULL, 'pending', 'cold', 'legacy'),
	(5, 1, 17, '2027-01-06 23:42:34.214748+00', NULL, 'pending', 'cold', 'legacy'),
	(6, 1, 18, '2027-01-06 23:42:34.214748+00', NULL, 'pending', 'cold', 'legacy');
INSERT INTO weir.policy_requests OVERRIDING SYSTEM VALUE VALUES
	(1, 'applied', NULL, 'd4fb555756e1fa86ceef062ae4aba47f3d7b98d0d8f0b0f699bbd3a5ff11d4ac', NULL, 'hub', 'docker', 'ce9b3a5d8c9e883c0b76a485bc9e9137fb85cd59cd4f7b3b6a15083a57633f22', 'operator', 'no longer shipped', 6, 0, NULL, '2027-01-06 23:42:35.45648+00');
INSERT INTO weir.query_states VALUES
	('hub', 'legacy', '19e0a7695633cc54f8dd4ae227d36c7fb269f0c8ce83da8a24ed3c26339abc05', false, '2027-01-06 23:42:34.14789+00', '2027-01-06 23:42:34.928359+00', NULL, NULL, 0, NULL),
	('hub', 'web', 'e0eb13a854fecdeac75470e0caf55c17814ef70e94f91b661d53935822485dae', true, '2027-01-06 23:42:33.811015+00', NULL, 'server_error', 500, 0, NULL);
INSERT INTO weir.ready VALUES
	('2027-01-06 23:45:02.282038+00', 9, 5),
	('2027-01-07 00:42:34.942579+00', 12, 5),
	('2027-01-06 23:42:34.96735+00', 19, 4),
	('2027-01-06 23:42:34.96735+00', 20, 4),
	('2027-01-06 23:42:35.001561+00', 21, 4);
INSERT INTO weir.results VALUES
	(7, '2027-01-06 23:42:34.541099+00', '2027-01-06 23:42:34.582694+00', 'f8e76e46-c9bd-90e6-5273-b312d70bbd0c', 1, 'done', 'fixture', '{"packages":3}', NULL, NULL),
	(8, '2027-01-06 23:42:34.603887+00', '2027-01-06 23:42:34.644313+00', 'cf610220-c2bc-22fb-a6cb-6f9959416e5e', 1, 'failed', 'fixture', '{"packages":3}', NULL, NULL),
	(9, '2027-01-06 23:42:34.657016+00', '2027-01-06 23:42:34.711786+00', '68119611-c845-a4ff-2c1c-a6cc9f0ed7df', 1, 'retry', 'fixture', '{"packages":3}', NULL, NULL),
	(12, '2027-01-06 23:42:34.819202+00', '2027-01-06 23:42:34.942579+00', '88489e13-66a9-4b8c-5ad0-243aaf5ebd28', 1, 'released', 'fixture', NULL, NULL, NULL);
INSERT INTO weir.retries OVERRIDING SYSTEM VALUE VALUES
	(1, 'hub', 'web', 'e0eb13a854fecdeac75470e0caf55c17814ef70e94f91b661d53935822485dae', 'deep', 2, 2, 2, 2, false, 0, 'server_error', 500, '[]', '2027-01-06 23:42:34.129991+00', '2027-01-07 00:50:45.133654+00', NULL, NULL, NULL),
	(2, 'hub', 'web', 'e0eb13a854fecdeac75470e0caf55c17814ef70e94f91b661d53935822485dae', 'ordinary', 2, 2, 2, 2, false, 0, 'server_error', 500, '[]', '2027-01-06 23:42:34.541763+00', '2027-01-07 00:55:58.482695+00', NULL, NULL, NULL);
INSERT INTO weir.revisits VALUES
	(1, '2027-01-06 23:42:34.170586+00', 2),
	(2, '2027-01-06 23:42:34.181672+00', 2),
	(3, '2027-01-06 23:42:34.200465+00', 1),
	(6, '2027-01-06 23:42:34.216756+00', 1),
	(5, '2027-01-06 23:42:34.221921+00', 1),
	(4, '2027-01-06 23:42:34.218857+00', 1),
	(7, '2027-01-06 23:42:34.582694+00', 5),
	(8, '2027-01-06 23:42:34.644313+00', 5);
INSERT INTO weir.river_job VALUES
	(1, 'completed', 1, 1, '2027-01-06 23:42:33.771617+00', '2027-01-06 23:42:33.757168+00', '2027-01-06 23:42:33.815675+00', '2027-01-06 23:42:33.757168+00', 1, '{}', '{node_2027_01_06T23_42_33_756077}', NULL, 'tick', '{}', 'tick', '{}', NULL, NULL),
	(2, 'completed', 1, 1, '2027-01-06 23:42:33.801957+00', '2027-01-06 23:42:33.797345+00', '2027-01-06 23:42:34.132602+00', '2027-01-06 23:42:33.797345+00', 1, '{"query": "web", "token": "eb2bf866-5e18-42cc-b58b-02d7603b5b01", "source": "hub"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'query_pass', '{}', 'discovery', '{}', NULL, NULL),
	(5, 'completed', 1, 1, '2027-01-06 23:42:34.145364+00', '2027-01-06 23:42:34.143663+00', '2027-01-06 23:42:34.160186+00', '2027-01-06 23:42:34.143663+00', 1, '{"query": "legacy", "token": "b6e78744-33e7-4dbe-bfe7-0f0feabe1c40", "source": "hub"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'query_pass', '{}', 'discovery', '{}', NULL, NULL),
	(3, 'completed', 1, 1, '2027-01-06 23:42:34.140496+00', '2027-01-06 23:42:34.138646+00', '2027-01-06 23:42:34.176469+00', '2027-01-06 23:42:34.138646+00', 1, '{"token": "291eb6d97671fa577ef0f40eac3a93ec", "source": "hub", "anchor_id": "1"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'resolver_anchor', '{}', 'resolver', '{}', NULL, NULL),
	(4, 'completed', 1, 1, '2027-01-06 23:42:34.140496+00', '2027-01-06 23:42:34.138646+00', '2027-01-06 23:42:34.184951+00', '2027-01-06 23:42:34.138646+00', 1, '{"token": "54c9c1a782d16732f872043ce91be083", "source": "hub", "anchor_id": "2"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'resolver_anchor', '{}', 'resolver', '{}', NULL, NULL),
	(6, 'completed', 1, 1, '2027-01-06 23:42:34.168355+00', '2027-01-06 23:42:34.166278+00', '2027-01-06 23:42:34.200813+00', '2027-01-06 23:42:34.166278+00', 1, '{"token": "d33386ed815ce55e91fc920df28bfb64", "source": "hub", "anchor_id": "3"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'resolver_anchor', '{}', 'resolver', '{}', NULL, NULL),
	(9, 'completed', 1, 1, '2027-01-06 23:42:34.168355+00', '2027-01-06 23:42:34.166278+00', '2027-01-06 23:42:34.217055+00', '2027-01-06 23:42:34.166278+00', 1, '{"token": "e5f8e1f6d08ed9b92a151726c9acd861", "source": "hub", "anchor_id": "6"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'resolver_anchor', '{}', 'resolver', '{}', NULL, NULL),
	(8, 'completed', 1, 1, '2027-01-06 23:42:34.168355+00', '2027-01-06 23:42:34.166278+00', '2027-01-06 23:42:34.224407+00', '2027-01-06 23:42:34.166278+00', 1, '{"token": "b05f6845b305766c955f3cb74ee7b374", "source": "hub", "anchor_id": "5"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'resolver_anchor', '{}', 'resolver', '{}', NULL, NULL),
	(7, 'completed', 1, 1, '2027-01-06 23:42:34.168355+00', '2027-01-06 23:42:34.166278+00', '2027-01-06 23:42:34.225603+00', '2027-01-06 23:42:34.166278+00', 1, '{"token": "57db1155ce1932b3a12ffd634af7ce36", "source": "hub", "anchor_id": "4"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'resolver_anchor', '{}', 'resolver', '{}', NULL, NULL),
	(10, 'completed', 1, 1, '2027-01-06 23:42:34.202306+00', '2027-01-06 23:42:34.172938+00', '2027-01-06 23:42:34.547111+00', '2027-01-06 23:42:34.172938+00', 1, '{"query": "web", "token": "dfc56dac-2b93-44f1-9148-0aba82205dbe", "source": "hub"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'query_pass', '{}', 'discovery', '{}', NULL, NULL),
	(11, 'completed', 1, 1, '2027-01-06 23:42:34.557445+00', '2027-01-06 23:42:34.555489+00', '2027-01-06 23:42:34.571056+00', '2027-01-06 23:42:34.555489+00', 1, '{"query": "legacy", "token": "01b4966a-468b-4755-bf50-a365f8b62dcf", "source": "hub"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'query_pass', '{}', 'discovery', '{}', NULL, NULL),
	(12, 'completed', 1, 1, '2027-01-06 23:42:34.581185+00', '2027-01-06 23:42:34.578781+00', '2027-01-06 23:42:34.907077+00', '2027-01-06 23:42:34.578781+00', 1, '{"query": "web", "token": "e79f6f59-cf3d-41f5-abc8-4a035cbb60ad", "source": "hub"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'query_pass', '{}', 'discovery', '{}', NULL, NULL),
	(13, 'completed', 1, 1, '2027-01-06 23:42:34.915741+00', '2027-01-06 23:42:34.913873+00', '2027-01-06 23:42:34.928491+00', '2027-01-06 23:42:34.913873+00', 1, '{"query": "legacy", "token": "683c7ff9-17ff-43c9-bd0d-7916bdcdb99c", "source": "hub"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'query_pass', '{}', 'discovery', '{}', NULL, NULL),
	(15, 'completed', 1, 1, '2027-01-06 23:42:35.223792+00', '2027-01-06 23:42:35.221981+00', '2027-01-06 23:42:35.228375+00', '2027-01-06 23:42:35.221681+00', 1, '{}', '{node_2027_01_06T23_42_33_756077}', NULL, 'tick', '{"periodic": true}', 'tick', '{}', NULL, NULL),
	(14, 'completed', 1, 1, '2027-01-06 23:42:34.93727+00', '2027-01-06 23:42:34.935319+00', '2027-01-06 23:42:35.255369+00', '2027-01-06 23:42:34.935319+00', 1, '{"query": "web", "token": "c574f88e-d571-4bec-92dd-eb5f5affa8cd", "source": "hub"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'query_pass', '{}', 'discovery', '{}', NULL, NULL),
	(16, 'completed', 1, 1, '2027-01-06 23:42:35.464522+00', '2027-01-06 23:42:35.460175+00', '2027-01-06 23:42:35.477621+00', '2027-01-06 23:42:35.460175+00', 1, '{"request_id": "1"}', '{node_2027_01_06T23_42_33_756077}', NULL, 'policy_apply', '{}', 'policy', '{}', NULL, NULL);
INSERT INTO weir.river_migration VALUES
	('main', 1, '2027-01-06 23:42:33.649946+00'),
	('main', 2, '2027-01-06 23:42:33.654652+00'),
	('main', 3, '2027-01-06 23:42:33.663794+00'),
	('main', 4, '2027-01-06 23:42:33.665438+00'),
	('main', 5, '2027-01-06 23:42:33.668383+00'),
	('main', 6, '2027-01-06 23:42:33.67503+00'),
	('main', 7, '2027-01-06 23:42:33.676608+00'),
	('main', 8, '2027-01-06 23:42:33.681027+00');
INSERT INTO weir.river_queue VALUES
	('discovery', '2027-01-06 23:42:33.767833+00', '{}', NULL, '2027-01-06 23:42:33.767833+00'),
	('resolver', '2027-01-06 23:42:33.768232+00', '{}', NULL, '2027-01-06 23:42:33.768232+00'),
	('tick', '2027-01-06 23:42:33.76886+00', '{}', NULL, '2027-01-06 23:42:33.76886+00'),
	('policy', '2027-01-06 23:42:33.766555+00', '{}', NULL, '2027-01-06 23:42:35.465271+00');
INSERT INTO weir.rotations VALUES
	('hub', 'web', 0, '2027-01-06 23:42:34.928312+00', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO weir.scanners VALUES
	('syft', true);
INSERT INTO weir.schema_version VALUES
	(1, 0, true, '2027-01-06 23:42:33.683534'),
	(2, 1, true, '2027-01-06 23:42:33.685587');
INSERT INTO weir.server_url VALUES
	(true, 'http://127.0.0.1:44431');
INSERT INTO weir.skip_deltas VALUES
	(6, true, 'hub', 'platform_filter');
INSERT INTO weir.source_queries VALUES
	('hub', 'web', 0, 'e0eb13a854fecdeac75470e0caf55c17814ef70e94f91b661d53935822485dae');
INSERT INTO weir.sources VALUES
	('ci', 'external', 'github', NULL, true, true, false, DEFAULT, 'c0b0109d9439de57fe3cf03abeccbc52f4c98170c732d3b69af5e6395ace574e', 8, '00:02:00', '06:00:00', '00:00:30', '06:00:00', NULL, NULL, NULL, true),
	('hub', 'dockerhub-search', 'docker', 'docker.io', true, true, true, DEFAULT, 'ce9b3a5d8c9e883c0b76a485bc9e9137fb85cd59cd4f7b3b6a15083a57633f22', 8, '00:02:00', '06:00:00', '01:00:00', '06:00:00', NULL, '01:00:00', '168:00:00', true);
INSERT INTO weir.tags VALUES
	('2027-01-06 23:42:34.158221+00', NULL, 'hub', 'docker.io/web/repo-0001', 'latest', 'sha256:1dcfce6c2b691332f78300955a908c430045a1cf6fd24366afb0f4fbe759fd69', 'sha256:df79f0a918df465dc790f5cdc2c1a2fb0b6ac1d7203e1728c94fc72bfe0a3686', 'linux/amd64', NULL),
	('2027-01-06 23:42:34.158221+00', NULL, 'hub', 'docker.io/web/repo-0001', 'latest', 'sha256:1dcfce6c2b691332f78300955a908c430045a1cf6fd24366afb0f4fbe759fd69', 'sha256:ce6377c5445f859cc8ba8e8e4fd15f5f503d44c6b2f4ae096d6bac1000483308', 'linux/arm64', NULL),
	('2027-01-06 23:42:34.158221+00', NULL, 'hub', 'docker.io/web/repo-0001', 'latest', 'sha256:1dcfce6c2b691332f78300955a908c430045a1cf6fd24366afb0f4fbe759fd69', 'sha256:685e0c5041914cf7290454dcad019fce450ed0f421224e718cfb342645e57b23', 'linux/s390x', 'platform_filter'),
	('2027-01-06 23:42:34.160836+00', NULL, 'hub', 'docker.io/web/repo-0002', 'latest', 'sha256:dec5bf7dc9df6da44083121941000ac19c319808e123d07f827e32f04bc7dee9', 'sha256:14f81cc6d7b64f9a2d073b4c50f041b17eebe2362da950b320777cc49d1f2d36', 'linux/amd64', NULL),
	('2027-01-06 23:42:34.160836+00', NULL, 'hub', 'docker.io/web/repo-0002', 'latest', 'sha256:dec5bf7dc9df6da44083121941000ac19c319808e123d07f827e32f04bc7dee9', 'sha256:6a9f57e53e0d986f902cb055752c98a0664967cc13fad967043199ce4c42d76d', 'linux/arm64', NULL),
	('2027-01-06 23:42:34.160836+00', NULL, 'hub', 'docker.io/web/repo-0002', 'latest', 'sha256:dec5bf7dc9df6da44083121941000ac19c319808e123d07f827e32f04bc7dee9', 'sha256:5d01fd286e9d09183f7978e1c1cfe46ca4e4454a53d8c5abad1acf9d273cfc17', 'linux/s390x', 'platform_filter'),
	('2027-01-06 23:42:34.195076+00', NULL, 'hub', 'docker.io/legacy/repo-0001', 'latest', 'sha256:7c1851b1314d10ca73886590994858191c9fbd57fb67866468f67f0aa46686a8', 'sha256:3670fe8701c8de76687d4ad8021a31ce1684f88bbfe22fd858440767cba1e7a8', 'linux/amd64', NULL),
	('2027-01-06 23:42:34.195076+00', NULL, 'hub', 'docker.io/legacy/repo-0001', 'latest', 'sha256:7c1851b1314d10ca73886590994858191c9fbd57fb67866468f67f0aa46686a8', 'sha256:1a662afb7fbd092d4644b54ab7179abb79fd2dad98bba50f521585af9c99d0ee', 'linux/arm64', NULL),
	('2027-01-06 23:42:34.195076+00', NULL, 'hub', 'docker.io/legacy/repo-0001', 'latest', 'sha256:7c1851b1314d10ca73886590994858191c9fbd57fb67866468f67f0aa46686a8', 'sha256:a56388f3a84e385ed6a66c54467df3fd786b60dadae588d104ba76f692d39cfc', 'linux/s390x', 'platform_filter'),
	('2027-01-06 23:42:34.212965+00', NULL, 'hub', 'docker.io/legacy/repo-0004', 'latest', 'sha256:2bc025b08043e513a50f94a88a01b0883c13bfef5720364933ac2f38657e7ae1', 'sha256:ff3a1c4991eb848a0ec7f89afb036e4a0566ac313760cc3553450574bfa73b96', 'linux/amd64', NULL),
	('2027-01-06 23:42:34.212965+00', NULL, 'hub', 'docker.io/legacy/repo-0004', 'latest', 'sha256:2bc025b08043e513a50f94a88a01b0883c13bfef5720364933ac2f38657e7ae1', 'sha256:07a1a2b9e012aedfab42569245e7ed403b70125bd2758c2fc65ace7b8f265b7d', 'linux/arm64', NULL),
	('2027-01-06 23:42:34.212965+00', NULL, 'hub', 'docker.io/legacy/repo-0004', 'latest', 'sha256:2bc025b08043e513a50f94a88a01b0883c13bfef5720364933ac2f38657e7ae1', 'sha256:b09f5d70bcec05cd3b52b34fea6875d123337d83f0d3d1f88cc483358aaa9fd4', 'linux/s390x', 'platform_filter'),
	('2027-01-06 23:42:34.197122+00', NULL, 'hub', 'docker.io/legacy/repo-0002', 'latest', 'sha256:0318b0c96813644dea1f72f31627e953f39037a9bb4f24be2dd27f2e20d8954a', 'sha256:153f2664e307d493b8643660bc658aa32c48c380f235c2d30bfe84c9de9eef3a', 'linux/amd64', NULL),
	('2027-01-06 23:42:34.197122+00', NULL, 'hub', 'docker.io/legacy/repo-0002', 'latest', 'sha256:0318b0c96813644dea1f72f31627e953f39037a9bb4f24be2dd27f2e20d8954a', 'sha256:6940e7bbbeb121c99d4849bb2e507954a0ae07b398dbe74c84b7ba4d3cffd03a', 'linux/arm64', NULL),
	('2027-01-06 23:42:34.197122+00', NULL, 'hub', 'docker.io/legacy/repo-0002', 'latest', 'sha256:0318b0c96813644dea1f72f31627e953f39037a9bb4f24be2dd27f2e20d8954a', 'sha256:69d29858246525b72d4e67b1a79ef4b01498061f4b3050eb49b3159519b4959c', 'linux/s390x', 'platform_filter'),
	('2027-01-06 23:42:34.21228+00', NULL, 'hub', 'docker.io/legacy/repo-0003', 'latest', 'sha256:d0cb1b49b17a7f77afc66a1c0925ee8101c6a6af7cafbdbd460e0b6b57c6f693', 'sha256:7524f2d378cac9120f15828244c0102e7cab7b1e9a2f1214bb97b79df37b53fa', 'linux/amd64', NULL),
	('2027-01-06 23:42:34.21228+00', NULL, 'hub', 'docker.io/legacy/repo-0003', 'latest', 'sha256:d0cb1b49b17a7f77afc66a1c0925ee8101c6a6af7cafbdbd460e0b6b57c6f693', 'sha256:403b590ecf1e887d6611ad6e5875bc9278c2d4986b2dc03900cd60c12f0b51bd', 'linux/arm64', NULL),
	('2027-01-06 23:42:34.21228+00', NULL, 'hub', 'docker.io/legacy/repo-0003', 'latest', 'sha256:d0cb1b49b17a7f77afc66a1c0925ee8101c6a6af7cafbdbd460e0b6b57c6f693', 'sha256:feb60636bb4b90f83d9f6dd6e14ae6621644c7f13be993b1d5c7b80f0b99b2a9', 'linux/s390x', 'platform_filter');
INSERT INTO weir.target_queue OVERRIDING SYSTEM VALUE VALUES
	(10, '2027-01-06 23:42:34.166983+00', '2027-01-06 23:42:34.166983+00', '2027-01-06 23:42:34.166983+00', 5, 0, 0, 'pending', 'hub', 'docker', 'digest', 'syft', 'docker.io/web/repo-0002@sha256:6a9f57e53e0d986f902cb055752c98a0664967cc13fad967043199ce4c42d76d', 'web', NULL, NULL),
	(1, '2027-01-06 23:42:33.821548+00', '2027-01-06 23:42:33.821548+00', '2027-01-06 23:42:34.170586+00', 2, 0, 1, 'done', 'hub', 'docker', 'anchor', '', 'docker.io/web/repo-0001', 'web', NULL, NULL),
	(2, '2027-01-06 23:42:33.821548+00', '2027-01-06 23:42:33.821548+00', '2027-01-06 23:42:34.181672+00', 2, 0, 1, 'done', 'hub', 'docker', 'anchor', '', 'docker.io/web/repo-0002', 'web', NULL, NULL),
	(11, '2027-01-06 23:42:34.197875+00', '2027-01-06 23:42:34.197875+00', '2027-01-06 23:42:34.197875+00', 5, 0, 0, 'pending', 'hub', 'docker', 'digest', 'syft', 'docker.io/legacy/repo-0001@sha256:1a662afb7fbd092d4644b54ab7179abb79fd2dad98bba50f521585af9c99d0ee', 'legacy', NULL, NULL),
	(3, '2027-01-06 23:42:34.150874+00', '2027-01-06 23:42:34.150874+00', '2027-01-06 23:42:34.200465+00', 1, 0, 1, 'done', 'hub', 'docker', 'anchor', '', 'docker.io/legacy/repo-0001', 'legacy', NULL, NULL),
	(6, '2027-01-06 23:42:34.157894+00', '2027-01-06 23:42:34.157894+00', '2027-01-06 23:42:34.216756+00', 1, 0, 1, 'done', 'hub', 'docker', 'anchor', '', 'docker.io/legacy/repo-0004', 'legacy', NULL, NULL),
	(5, '2027-01-06 23:42:34.157894+00', '2027-01-06 23:42:34.157894+00', '2027-01-06 23:42:34.221921+00', 1, 0, 1, 'done', 'hub', 'docker', 'anchor', '', 'docker.io/legacy/repo-0003', 'legacy', NULL, NULL),
	(4, '2027-01-06 23:42:34.150874+00', '2027-01-06 23:42:34.150874+00', '2027-01-06 23:42:34.218857+00', 1, 0, 1, 'done', 'hub', 'docker', 'anchor', '', 'docker.io/legacy/repo-0002', 'legacy', NULL, NULL),
	(7, '2027-01-06 23:42:34.160593+00', '2027-01-06 23:42:34.160593+00', '2027-01-06 23:42:34.582694+00', 5, 0, 1, 'done', 'hub', 'docker', 'digest', 'syft', 'docker.io/web/repo-0001@sha256:ce6377c5445f859cc8ba8e8e4fd15f5f503d44c6b2f4ae096d6bac1000483308', 'web', NULL, NULL),
	(8, '2027-01-06 23:42:34.160593+00', '2027-01-06 23:42:34.160593+00', '2027-01-06 23:42:34.644313+00', 5, 0, 1, 'failed', 'hub', 'docker', 'digest', 'syft', 'docker.io/web/repo-0001@sha256:df79f0a918df465dc790f5cdc2c1a2fb0b6ac1d7203e1728c94fc72bfe0a3686', 'web', NULL, NULL),
	(9, '2027-01-06 23:45:02.282038+00', '2027-01-06 23:42:34.166983+00', '2027-01-06 23:42:34.711786+00', 5, 0, 1, 'deferred', 'hub', 'docker', 'digest', 'syft', 'docker.io/web/repo-0002@sha256:14f81cc6d7b64f9a2d073b4c50f041b17eebe2362da950b320777cc49d1f2d36', 'web', NULL, NULL),
	(12, '2027-01-07 00:42:34.942579+00', '2027-01-06 23:42:34.197875+00', '2027-01-06 23:42:34.942579+00', 5, 0, 0, 'deferred', 'hub', 'docker', 'digest', 'syft', 'docker.io/legacy/repo-0001@sha256:3670fe8701c8de76687d4ad8021a31ce1684f88bbfe22fd858440767cba1e7a8', 'legacy', NULL, NULL),
	(13, '2027-01-06 23:42:34.202624+00', '2027-01-06 23:42:34.202624+00', '2027-01-06 23:42:35.474046+00', 5, 0, 0, 'cold', 'hub', 'docker', 'digest', 'syft', 'docker.io/legacy/repo-0002@sha256:153f2664e307d493b8643660bc658aa32c48c380f235c2d30bfe84c9de9eef3a', 'legacy', NULL, 1),
	(14, '2027-01-06 23:42:34.202624+00', '2027-01-06 23:42:34.202624+00', '2027-01-06 23:42:35.474046+00', 5, 0, 0, 'cold', 'hub', 'docker', 'digest', 'syft', 'docker.io/legacy/repo-0002@sha256:6940e7bbbeb121c99d4849bb2e507954a0ae07b398dbe74c84b7ba4d3cffd03a', 'legacy', NULL, 2),
	(15, '2027-01-06 23:42:34.214068+00', '2027-01-06 23:42:34.214068+00', '2027-01-06 23:42:35.474046+00', 5, 0, 0, 'cold', 'hub', 'docker', 'digest', 'syft', 'docker.io/legacy/repo-0004@sha256:07a1a2b9e012aedfab42569245e7ed403b70125bd2758c2fc65ace7b8f265b7d', 'legacy', NULL, 3),
	(16, '2027-01-06 23:42:34.214068+00', '2027-01-06 23:42:34.214068+00', '2027-01-06 23:42:35.474046+00', 5, 0, 0, 'cold', 'hub', 'docker', 'digest', 'syft', 'docker.io/legacy/repo-0004@sha256:ff3a1c4991eb848a0ec7f89afb036e4a0566ac313760cc3553450574bfa73b96', 'legacy', NULL, 4),
	(19, '2027-01-06 23:42:34.96735+00', '2027-01-06 23:42:34.96735+00', '2027-01-06 23:42:34.96735+00', 4, 0, 0, 'pending', 'ci', 'github', 'digest', 'syft', 'build-1', 'nightly', NULL, NULL),
	(20, '2027-01-06 23:42:34.96735+00', '2027-01-06 23:42:34.96735+00', '2027-01-06 23:42:34.96735+00', 4, 0, 0, 'pending', 'ci', 'github', 'digest', 'syft', 'build-2', 'nightly', NULL, NULL),
	(21, '2027-01-06 23:42:35.001561+00', '2027-01-06 23:42:35.001561+00', '2027-01-06 23:42:35.001561+00', 4, 0, 0, 'pending', 'ci', 'github', 'digest', 'syft', 'build-3', 'incident-4711', NULL, NULL),
	(17, '2027-01-06 23:42:34.214748+00', '2027-01-06 23:42:34.214748+00', '2027-01-06 23:42:35.474046+00', 5, 0, 0, 'cold', 'hub', 'docker', 'digest', 'syft', 'docker.io/legacy/repo-0003@sha256:403b590ecf1e887d6611ad6e5875bc9278c2d4986b2dc03900cd60c12f0b51bd', 'legacy', NULL, 5),
	(18, '2027-01-06 23:42:34.214748+00', '2027-01-06 23:42:34.214748+00', '2027-01-06 23:42:35.474046+00', 5, 0, 0, 'cold', 'hub', 'docker', 'digest', 'syft', 'docker.io/legacy/repo-0003@sha256:7524f2d378cac9120f15828244c0102e7cab7b1e9a2f1214bb97b79df37b53fa', 'legacy', NULL, 6);
INSERT INTO weir.workers VALUES
	('syft', 'fixture', '{hub}', '2027-01-06 23:42:34.535653+00');
SELECT pg_catalog.setval('weir.config_versions_id_seq', 2, true);
SELECT pg_catalog.setval('weir.credentials_id_seq', 2, true);
SELECT pg_catalog.setval('weir.lanes_id_seq', 5, true);
SELECT pg_catalog.setval('weir.last_wake', 1799278955007, true);
SELECT pg_catalog.setval('weir.passes_id_seq', 7, true);
SELECT pg_catalog.setval('weir.policy_applies_id_seq', 1, true);
SELECT pg_catalog.setval('weir.policy_events_id_seq', 6, true);
SELECT pg_catalog.setval('weir.policy_requests_id_seq', 1, true);
SELECT pg_catalog.setval('weir.retries_id_seq', 3, true);
SELECT pg_catalog.setval('weir.river_job_id_seq', 16, true);
SELECT pg_catalog.setval('weir.river_notification_id_seq', 1, false);
SELECT pg_catalog.setval('weir.schema_version_id_seq', 2, true);
SELECT pg_catalog.setval('weir.target_queue_id_seq', 21, true);
ALTER TABLE ONLY weir.activity
    ADD CONSTRAINT activity_pkey PRIMARY KEY (minute, source);
ALTER TABLE ONLY weir.backfill
    ADD CONSTRAINT backfill_pkey PRIMARY KEY (one);
ALTER TABLE ONLY weir.budgets
    ADD CONSTRAINT budgets_pkey PRIMARY KEY (host);
ALTER TABLE ONLY weir.config_versions
    ADD CONSTRAINT config_versions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.contents
    ADD CONSTRAINT contents_pkey PRIMARY KEY (digest, scanner);
ALTER TABLE ONLY weir.credentials
    ADD CONSTRAINT credentials_hash_key UNIQUE (hash);
ALTER TABLE ONLY weir.credentials
    ADD CONSTRAINT credentials_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.folded_counts
    ADD CONSTRAINT folded_counts_pkey PRIMARY KEY (source, kind, scanner, status);
ALTER TABLE ONLY weir.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.lanes
    ADD CONSTRAINT lanes_identity UNIQUE NULLS NOT DISTINCT (kind, scanner, source, platform, priority, query);
ALTER TABLE ONLY weir.lanes
    ADD CONSTRAINT lanes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (target_id);
ALTER TABLE ONLY weir.listings
    ADD CONSTRAINT listings_pkey PRIMARY KEY (anchor_id);
ALTER TABLE ONLY weir.logins
    ADD CONSTRAINT logins_pkey PRIMARY KEY (host, fingerprint);
ALTER TABLE ONLY weir.missing_credentials
    ADD CONSTRAINT missing_credentials_pkey PRIMARY KEY (node, source);
ALTER TABLE ONLY weir.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.pass_requests
    ADD CONSTRAINT pass_requests_pkey PRIMARY KEY (source, query);
ALTER TABLE ONLY weir.passes
    ADD CONSTRAINT passes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.policy_applies
    ADD CONSTRAINT policy_applies_happen_once UNIQUE (hash);
ALTER TABLE ONLY weir.policy_applies
    ADD CONSTRAINT policy_applies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.policy_batches
    ADD CONSTRAINT policy_batches_pkey PRIMARY KEY (request_id, first_id);
ALTER TABLE ONLY weir.policy_events
    ADD CONSTRAINT policy_events_by_target UNIQUE (target_id, apply_id);
ALTER TABLE ONLY weir.policy_events
    ADD CONSTRAINT policy_events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.policy_requests
    ADD CONSTRAINT policy_requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.query_states
    ADD CONSTRAINT query_states_pkey PRIMARY KEY (source, query);
ALTER TABLE ONLY weir.ready
    ADD CONSTRAINT ready_pkey PRIMARY KEY (lane_id, due_at, target_id);
ALTER TABLE ONLY weir.retries
    ADD CONSTRAINT retries_identity UNIQUE NULLS NOT DISTINCT (source, query, policy_hash, pass_kind, first_page, last_page);
ALTER TABLE ONLY weir.retries
    ADD CONSTRAINT retries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.revisits
    ADD CONSTRAINT revisits_pkey PRIMARY KEY (target_id);
ALTER TABLE ONLY weir.river_job
    ADD CONSTRAINT river_job_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.river_leader
    ADD CONSTRAINT river_leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY weir.river_migration
    ADD CONSTRAINT river_migration_pkey1 PRIMARY KEY (line, version);
ALTER TABLE ONLY weir.river_notification
    ADD CONSTRAINT river_notification_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.river_queue
    ADD CONSTRAINT river_queue_pkey PRIMARY KEY (name);
ALTER TABLE ONLY weir.rotations
    ADD CONSTRAINT rotations_pkey PRIMARY KEY (source);
ALTER TABLE ONLY weir.scan_pace
    ADD CONSTRAINT scan_pace_pkey PRIMARY KEY (source);
ALTER TABLE ONLY weir.scanners
    ADD CONSTRAINT scanners_pkey PRIMARY KEY (name);
ALTER TABLE ONLY weir.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.server_url
    ADD CONSTRAINT server_url_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY weir.source_queries
    ADD CONSTRAINT source_queries_pkey PRIMARY KEY (source, query);
ALTER TABLE ONLY weir.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (name);
ALTER TABLE ONLY weir.target_queue
    ADD CONSTRAINT target_queue_identity UNIQUE (target, source, platform, kind, scanner);
ALTER TABLE ONLY weir.target_queue
    ADD CONSTRAINT target_queue_pkey PRIMARY KEY (id);
ALTER TABLE ONLY weir.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (scanner, owner);
CREATE INDEX contents_submitted ON weir.contents USING btree (target_id) WHERE (state = 'submitted'::text);
CREATE UNIQUE INDEX credentials_token_name ON weir.credentials USING btree (name) WHERE ((kind = 'token'::text) AND (revoked_at IS NULL));
CREATE UNIQUE INDEX installation_has_one_row ON weir.installation USING btree ((true));
CREATE INDEX passes_by_query ON weir.passes USING btree (source, query, id);
CREATE INDEX policy_applies_by_hold ON weir.policy_applies USING btree (reverses);
CREATE UNIQUE INDEX policy_events_are_reversed_once ON weir.policy_events USING btree (reverses_id) WHERE (reverses_id IS NOT NULL);
CREATE INDEX results_by_target ON weir.results USING btree (target_id);
CREATE INDEX results_to_prune ON weir.results USING btree (finished_at) WHERE ((outcome <> 'done'::text) AND (outcome <> 'failed'::text));
CREATE INDEX retries_leased ON weir.retries USING btree (source) WHERE (token IS NOT NULL);
CREATE INDEX retries_waiting ON weir.retries USING btree (source, due_at) WHERE (token IS NULL);
CREATE INDEX revisits_by_age ON weir.revisits USING btree (lane_id, settled_at);
CREATE INDEX river_job_args_index ON weir.river_job USING gin (args);
CREATE INDEX river_job_kind ON weir.river_job USING btree (kind);
CREATE INDEX river_job_metadata_index ON weir.river_job USING gin (metadata);
CREATE INDEX river_job_prioritized_fetching_index ON weir.river_job USING btree (state, queue, priority, scheduled_at, id);
CREATE INDEX river_job_state_and_finalized_at_index ON weir.river_job USING btree (state, finalized_at) WHERE (finalized_at IS NOT NULL);
CREATE UNIQUE INDEX river_job_unique_idx ON weir.river_job USING btree (unique_key) WHERE ((unique_key IS NOT NULL) AND (unique_states IS NOT NULL) AND weir.river_job_state_in_bitmask(unique_states, state));
CREATE INDEX river_notification_created_at_idx ON weir.river_notification USING btree (created_at);
CREATE INDEX river_notification_topic_id_idx ON weir.river_notification USING btree (topic, id);
CREATE INDEX tags_by_digest ON weir.tags USING btree (digest, repository) WHERE (digest IS NOT NULL);
CREATE INDEX tags_by_image ON weir.tags USING btree (image_digest, repository) WHERE (image_digest IS NOT NULL);
CREATE UNIQUE INDEX tags_current ON weir.tags USING btree (repository, source, tag, image_platform, image_digest) WHERE (until IS NULL);
CREATE INDEX tags_past ON weir.tags USING btree (repository, source, tag) WHERE (until IS NOT NULL);
CREATE TRIGGER policy_applies_are_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON weir.policy_applies FOR EACH STATEMENT EXECUTE FUNCTION weir.refuse('the audit trail is append-only');
CREATE TRIGGER policy_events_are_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON weir.policy_events FOR EACH STATEMENT EXECUTE FUNCTION weir.refuse('the audit trail is append-only');
CREATE TRIGGER policy_events_match_their_apply AFTER INSERT ON weir.policy_events REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION weir.check_events();
CREATE TRIGGER target_queue_admits_no_cold_row AFTER INSERT ON weir.target_queue FOR EACH ROW WHEN ((new.hold_event_id IS NOT NULL)) EXECUTE FUNCTION weir.refuse('a row becomes cold only through weir policy apply');
CREATE TRIGGER target_queue_changes_cold_with_an_event AFTER UPDATE OF hold_event_id ON weir.target_queue FOR EACH ROW WHEN ((old.hold_event_id IS DISTINCT FROM new.hold_event_id)) EXECUTE FUNCTION weir.check_cold_transition();
CREATE TRIGGER target_queue_cold_rows_keep_their_attribution AFTER UPDATE OF id, source, platform, kind, scanner, target, query, lane_id ON weir.target_queue FOR EACH ROW WHEN (((COALESCE(old.hold_event_id, new.hold_event_id) IS NOT NULL) AND ((((((((old.id IS DISTINCT FROM new.id) OR (old.source IS DISTINCT FROM new.source)) OR (old.platform IS DISTINCT FROM new.platform)) OR (old.kind IS DISTINCT FROM new.kind)) OR (old.scanner IS DISTINCT FROM new.scanner)) OR (old.target IS DISTINCT FROM new.target)) OR (old.query IS DISTINCT FROM new.query)) OR (old.lane_id IS DISTINCT FROM new.lane_id)))) EXECUTE FUNCTION weir.refuse('a cold row keeps its identity and attribution');
CREATE TRIGGER target_queue_keeps_its_rows BEFORE DELETE OR TRUNCATE ON weir.target_queue FOR EACH STATEMENT EXECUTE FUNCTION weir.refuse('ledger rows are never deleted; put them on hold with weir policy plan');
ALTER TABLE ONLY weir.credentials
    ADD CONSTRAINT credentials_token_id_fkey FOREIGN KEY (token_id) REFERENCES weir.credentials(id);
ALTER TABLE ONLY weir.missing_credentials
    ADD CONSTRAINT missing_credentials_node_fkey FOREIGN KEY (node) REFERENCES weir.nodes(id) ON DELETE CASCADE;
ALTER TABLE ONLY weir.policy_applies
    ADD CONSTRAINT policy_applies_reverses_fkey FOREIGN KEY (reverses) REFERENCES weir.policy_applies(hash);
ALTER TABLE ONLY weir.policy_batches
    ADD CONSTRAINT policy_batches_request_id_fkey FOREIGN KEY (request_id) REFERENCES weir.policy_requests(id) ON DELETE CASCADE;
ALTER TABLE ONLY weir.source_queries
    ADD CONSTRAINT source_queries_source_fkey FOREIGN KEY (source) REFERENCES weir.sources(name);
