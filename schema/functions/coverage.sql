-- The definition of coverage: every image and repository line in the key ranges
-- [p_lows[i], p_highs[i]), with its gap reason, or '' if it is covered. A range must
-- hold whole repositories (see weir.repository_key).
--
-- p_subject is a regular expression over name, tag, digest and index digest, joined
-- by newlines. Empty text and empty arrays disable a filter; a p_max_age of 0 selects
-- the scanner's or else the source's rescan_interval.
-- p_exceptions is a regular expression over source, repository
-- and gap. p_as_of, unless null, selects the config, tags, pins, listings and results of that
-- time; pauses and leases have no history, so they are then ignored.
--
-- The planner inlines the body and removes the disabled filters and unused columns, so the
-- function must have no SET clause: callers run PreferHashJoins.
-- OFFSET 0 makes a subquery use the index that matches its conditions.
CREATE OR REPLACE FUNCTION weir.coverage_lines(
    p_lows text[], p_highs text[], p_sources text[], p_query text, p_scanners text[], p_subject text,
    p_max_age interval, p_include_superseded boolean, p_allow text[], p_gaps text[],
    p_exceptions text, p_require_report boolean, p_as_of timestamptz
) RETURNS TABLE (
    kind text, source text, query text, repository text, tag text, image_platform text, digest text, index_digest text,
    scanner text, target text, origin text, id bigint, status text, attempts integer, due_at timestamptz,
    listed_at timestamptz, scanned_at timestamptz, same_as bigint, result text, report_id bigint,
    cause text, category text, http_status integer, gap text, allowed boolean, has_exception boolean
) LANGUAGE sql STABLE AS $$
WITH key_ranges AS (
    SELECT unnest(p_lows) AS low, unnest(p_highs) AS high
), sources AS MATERIALIZED (
    SELECT s.name COLLATE "C" AS name, s.driver, s.platform, s.registry, s.configured, s.refresh_interval, s.max_attempts, s.queries, s.exclude_pattern,
           s.rescan_interval,
           coalesce(p_as_of, now()) - s.refresh_interval - greatest(s.refresh_interval, '1 hour') AS min_listed_at,
           CASE WHEN NOT s.configured THEN 'retired' WHEN NOT s.enabled THEN 'disabled' WHEN s.paused THEN 'paused' END AS stop_reason
    FROM weir.list_source_settings(p_as_of) s WHERE cardinality(p_sources) = 0 OR s.name = ANY (p_sources)
),

-- Repository and tag anchors. After a rename of the source's platform, a target can
-- have two rows; the current platform's applies.
anchors AS MATERIALIZED (
    SELECT DISTINCT ON (a.target, a.source)
           a.id, a.source, a.target, a.repository, substr(a.target, length(a.repository) + 2) AS tag,
           a.query, a.status, a.attempts, a.due_at, CASE WHEN p_as_of IS NULL OR l.completed_at <= p_as_of THEN l.completed_at END AS completed_at,
           l.category, l.http_status,
           CASE WHEN a.status = 'cold' THEN 'cold'
                WHEN a.query IS NOT NULL AND (a.query <> ALL (s.queries) OR a.platform <> s.platform) THEN 'retired'
                ELSE s.stop_reason END AS stop_reason,
           CASE -- A registry keeps an emptied repository in its catalogue, and returns 404 for its tags.
                WHEN l.missing_since IS NOT NULL AND l.http_status = 404 AND s.driver = 'registry' AND a.target = a.repository
                     AND a.query ~ '[*?[]' AND a.query = ANY (s.queries) AND substr(a.target, length(s.registry) + 2) <> ALL (s.queries)
                    THEN CASE WHEN greatest(l.listed_at, a.due_at) < s.min_listed_at THEN 'listing_overdue'
                              WHEN a.is_requested THEN 'requeued' END
                WHEN l.category = 'invalid_name' OR (l.category = 'not_found' AND l.missing_since IS NOT NULL) THEN 'missing'
                WHEN l.category IS NOT NULL THEN 'listing_failed'
                WHEN l.completed_at IS NULL THEN 'not_resolved'
                WHEN l.completed_at < s.min_listed_at THEN 'listing_overdue'
                WHEN a.is_requested THEN 'requeued'
                WHEN l.cut THEN 'filtered' END AS cause
    FROM key_ranges k
    CROSS JOIN LATERAL (
        SELECT t.id, t.source, t.platform, t.target, t.query, t.attempts, t.stale_before, rtrim(weir.repository_key(t.target), '@') AS repository,
               CASE WHEN p_as_of IS NULL THEN t.status ELSE weir.get_past_status(t.id, NULL, p_as_of) END AS status,
               CASE WHEN p_as_of IS NULL THEN t.due_at END AS due_at
        FROM weir.target_queue t
        WHERE t.kind = 'anchor' AND weir.repository_key(t.target) >= k.low AND weir.repository_key(t.target) < k.high
          AND strpos(t.target, '@') = 0 AND (p_as_of IS NULL OR t.created_at <= p_as_of) OFFSET 0) stored
    JOIN sources s ON s.name = stored.source
    -- A periodic refresh sets stale_before a whole interval before due_at; an enqueue does not.
    CROSS JOIN LATERAL (
        SELECT stored.*, p_as_of IS NULL AND stored.status = 'pending' AND stored.stale_before IS NOT NULL
                         AND coalesce(stored.due_at - stored.stale_before < s.refresh_interval, true) AS is_requested) a
    LEFT JOIN LATERAL (
        SELECT x.listed_at, x.completed_at, x.missing_since, x.http_status, x.cut, x.category FROM weir.listings x
        WHERE x.anchor_id = a.id AND (p_as_of IS NULL OR x.since <= p_as_of)
        UNION ALL
        SELECT x.listed_at, x.completed_at, x.missing_since, x.http_status, x.cut, x.category FROM weir.listing_history x
        WHERE x.anchor_id = a.id AND x.since <= p_as_of AND x.until > p_as_of OFFSET 0) l ON true
    WHERE (a.target ~ s.exclude_pattern) IS NOT TRUE
      AND CASE WHEN a.status = 'done' AND (a.target <> a.repository OR l.missing_since IS NOT NULL)
               THEN NOT weir.is_anchor_ended(a.id, a.source, a.target) ELSE true END
    ORDER BY a.target, a.source, a.platform = s.platform DESC
), digest_rows AS MATERIALIZED (
    SELECT t.id, t.source, t.platform, t.target, t.scanner, t.query, t.attempts, t.due_at,
           CASE WHEN p_as_of IS NULL THEN t.status ELSE weir.get_past_status(t.id, s.max_attempts, p_as_of) END AS status
    FROM key_ranges k
    CROSS JOIN LATERAL (
        SELECT * FROM weir.target_queue q
        WHERE q.target >= k.low AND q.target < k.high AND q.kind = 'digest' AND (p_as_of IS NULL OR q.created_at <= p_as_of) OFFSET 0) t
    JOIN sources s ON s.name = t.source
    WHERE t.platform = s.platform OR NOT EXISTS (
        SELECT FROM weir.target_queue o
        WHERE o.target = t.target AND o.source = t.source AND o.kind = t.kind AND o.scanner = t.scanner AND (p_as_of IS NULL OR o.created_at <= p_as_of)
          AND (o.platform = s.platform OR o.platform > t.platform))
),

-- The images to scan, by origin. Only the three listed skip reasons mean "not an image".
tagged_images AS MATERIALIZED (
    SELECT t.source, t.repository, t.tag, t.image_platform, t.image_digest, t.digest, t.skip,
           CASE WHEN t.image_digest = '' THEN '' ELSE t.repository || '@' || t.image_digest END AS target
    FROM key_ranges k
    CROSS JOIN LATERAL (
        SELECT * FROM weir.tags x
        WHERE x.until IS NULL AND x.repository || '@' >= k.low AND x.repository || '@' < k.high AND (p_as_of IS NULL OR x.since <= p_as_of)
        UNION ALL
        SELECT * FROM weir.tags x
        WHERE x.until > p_as_of AND x.repository || '@' >= k.low AND x.repository || '@' < k.high AND x.since <= p_as_of OFFSET 0) t
    WHERE (t.skip IS NULL OR t.skip NOT IN ('attestation', 'signature', 'not_an_image'))
      AND (p_subject = '' OR concat_ws(E'\n', t.repository, t.tag, t.image_digest, t.digest) ~ p_subject)
), pinned_images AS MATERIALIZED (
    SELECT DISTINCT p.source, p.repository, coalesce(i.image_platform, '') AS image_platform,
           coalesce(i.image_digest, p.digest) AS image_digest, p.digest, i.skip, i.digest IS NOT NULL AS verified,
           p.repository || '@' || coalesce(i.image_digest, p.digest) AS target
    FROM key_ranges k
    CROSS JOIN LATERAL (
        SELECT * FROM weir.pins x WHERE x.repository || '@' >= k.low AND x.repository || '@' < k.high
          AND x.until > coalesce(p_as_of, now()) AND (p_as_of IS NULL OR x.since <= p_as_of) OFFSET 0) p
    LEFT JOIN LATERAL (
        SELECT * FROM weir.digest_images x WHERE (x.repository, x.source, x.digest) = (p.repository, p.source, p.digest) OFFSET 0) i ON true
    WHERE (i.skip IS NULL OR i.skip NOT IN ('attestation', 'signature', 'not_an_image'))
      AND (p_subject = '' OR concat_ws(E'\n', p.repository, '', coalesce(i.image_digest, p.digest), p.digest) ~ p_subject)
), unreferenced_targets AS MATERIALIZED (
    SELECT d.source, d.target, n.repository, n.digest,
           -- The EXISTS decides most history rows, at a fraction of the function's cost.
           -- coalesce prevents the use of tags_past, which would read the repository's whole history.
           s.registry IS NOT NULL AND (
               EXISTS (SELECT FROM weir.tags x WHERE x.image_digest = n.digest AND x.repository = n.repository
                                                 AND x.source || '' = d.source AND coalesce(x.until, 'infinity') < 'infinity' OFFSET 0)
               OR weir.is_superseded(d.source, d.target)) AS superseded
    FROM (
        SELECT DISTINCT r.source, r.target FROM digest_rows r
        WHERE NOT EXISTS (SELECT FROM tagged_images t WHERE t.target = r.target AND t.source = r.source)
          AND NOT EXISTS (SELECT FROM pinned_images p WHERE p.target = r.target AND p.source = r.source)
    ) d
    JOIN sources s ON s.name = d.source
    CROSS JOIN LATERAL (
        SELECT CASE WHEN s.registry IS NULL THEN '' ELSE split_part(d.target, '@', 1) END AS repository,
               CASE WHEN s.registry IS NULL THEN '' ELSE split_part(d.target, '@', 2) END AS digest) n
    WHERE p_subject = '' OR concat_ws(E'\n', coalesce(nullif(n.repository, ''), d.target), '', n.digest, '') ~ p_subject
), images AS (
    SELECT 'tag' AS origin, t.source, t.repository, t.tag, t.image_platform, t.image_digest, t.digest, t.skip, t.target,
           CASE WHEN ra.id IS NULL THEN ta.query ELSE ra.query END AS query, coalesce(ta.completed_at, ra.completed_at) AS listed_at
    FROM tagged_images t
    LEFT JOIN anchors ra ON ra.target = t.repository AND ra.source = t.source
    LEFT JOIN anchors ta ON ta.tag = t.tag AND ta.repository = t.repository AND ta.source = t.source AND ta.tag <> ''
    UNION ALL
    SELECT CASE WHEN p.verified THEN 'pin' ELSE 'unverified_pin' END, p.source, p.repository, '', p.image_platform,
           p.image_digest, p.digest, p.skip, p.target, NULL, NULL
    FROM pinned_images p
    WHERE NOT EXISTS (SELECT FROM tagged_images t WHERE t.target = p.target AND t.source = p.source)
    UNION ALL
    SELECT CASE WHEN u.superseded THEN 'superseded' ELSE 'target' END, u.source, u.repository, '', '', u.digest, u.digest, NULL, u.target, NULL, NULL
    FROM unreferenced_targets u WHERE p_include_superseded OR NOT u.superseded
),

lines AS (
    SELECT 'image'::text AS kind, i.source, coalesce(i.query, r.query) AS query, i.repository, i.tag, i.image_platform,
           i.image_digest AS digest, nullif(i.digest, i.image_digest) AS index_digest, i.scanner, i.target, i.origin,
           r.id, CASE WHEN p_as_of IS NULL AND r.status IN ('pending', 'deferred') AND EXISTS (SELECT FROM weir.leases l WHERE l.target_id = r.id OFFSET 0)
                      THEN 'leased' ELSE r.status END AS status,
           r.attempts, r.due_at, i.listed_at, scan.scanned_at, scan.same_as, scan.result::text AS result, scan.report_id,
           i.skip AS cause, NULL::text AS category, NULL::integer AS http_status,
           CASE WHEN r.id IS NULL THEN
                    CASE WHEN i.skip IN ('tag_filter', 'platform_filter', 'max_tags') THEN 'filtered'
                         WHEN i.skip = 'unreadable' THEN 'unreadable'
                         WHEN i.skip IS NOT NULL THEN 'unsupported'
                         WHEN p_as_of IS NULL AND EXISTS (SELECT FROM weir.target_queue o
                                      WHERE o.target = i.target AND o.source = i.source AND o.status = 'cold' OFFSET 0) THEN 'cold'
                         WHEN NOT s.configured THEN 'retired'
                         ELSE 'not_queued' END
                WHEN r.status = 'failed' THEN 'failed'
                -- A row that is queued again keeps its last scan.
                WHEN scan.has_current_input AND scan.scanned_at >= coalesce(coalesce(p_as_of, now()) - coalesce(
                         nullif(p_max_age, '0'), nullif(coalesce(c.rescan_interval, s.rescan_interval), '0')), '-infinity') THEN
                    CASE WHEN i.origin = 'unverified_pin' AND s.driver = 'registry' AND NOT weir.has_complete_listing(i.source, i.target) THEN 'unverified'
                         WHEN p_require_report AND NOT EXISTS (SELECT FROM weir.reports x WHERE x.id = scan.report_id OFFSET 0) THEN 'no_report'
                         WHEN scan.report_id IN (SELECT x.id FROM weir.reports x WHERE x.damaged_at IS NOT NULL) THEN 'report_damaged'
                         ELSE '' END -- the only covered case
                WHEN r.status = 'cold' THEN 'cold'
                WHEN r.status = 'done' AND (r.source, r.platform, r.query) IN (SELECT q.source, q.platform, q.query FROM weir.retired_queries q)
                     AND (p_as_of IS NULL OR r.query <> ALL (s.queries)) THEN 'retired'
                WHEN r.status = 'done' AND i.origin = 'superseded' THEN 'stale'
                WHEN s.stop_reason IS NOT NULL AND (p_as_of IS NOT NULL OR NOT EXISTS (SELECT FROM weir.leases l WHERE l.target_id = r.id OFFSET 0)) THEN s.stop_reason
                WHEN scan.has_current_input THEN 'stale'
                ELSE 'waiting' END AS gap
    FROM (SELECT x.*, unnest(p_scanners) COLLATE "C" AS scanner FROM images x) i
    JOIN sources s ON s.name = i.source AND (i.repository ~ s.exclude_pattern) IS NOT TRUE
    LEFT JOIN weir.list_scanner_settings(p_as_of) c ON c.name = i.scanner
    LEFT JOIN digest_rows r ON r.target = i.target AND r.source = i.source AND r.scanner = i.scanner
    LEFT JOIN LATERAL (
        SELECT coalesce(x.scanned_at, x.finished_at) AS scanned_at, x.same_as, x.result, x.report_id,
               x.input_report_id IS NULL OR c.input IS NULL OR x.input_report_id IS NOT DISTINCT FROM (
                   SELECT (SELECT y.report_id FROM weir.results y
                           WHERE y.target_id = t.id AND y.outcome = 'done' AND (p_as_of IS NULL OR y.finished_at <= p_as_of)
                           ORDER BY y.finished_at DESC LIMIT 1)
                   FROM weir.target_queue t
                   WHERE t.target = r.target AND t.source = r.source AND t.platform = r.platform AND t.kind = 'digest' AND t.scanner = c.input
               ) AS has_current_input
        FROM weir.results x
        WHERE x.target_id = r.id AND x.outcome = 'done' AND (p_as_of IS NULL OR x.finished_at <= p_as_of) ORDER BY x.finished_at DESC LIMIT 1) scan ON true
    -- The anchor's attribution or any scanner's matches, so that no query's report omits one of its images.
    WHERE p_query = '' OR i.query = p_query OR (i.source, i.target) IN (SELECT o.source, o.target FROM digest_rows o WHERE o.query = p_query)
    UNION ALL
    SELECT 'repository', a.source, a.query, a.repository, a.tag, '', '', NULL, '', a.target, 'anchor',
           a.id, a.status, a.attempts, a.due_at, a.completed_at, NULL, NULL, NULL, NULL, a.cause, a.category, a.http_status,
           CASE WHEN a.cause = 'filtered' THEN a.cause ELSE coalesce(a.stop_reason, nullif(a.cause, 'requeued'), 'not_resolved') END
    FROM anchors a
    WHERE a.cause IS NOT NULL AND (p_query = '' OR a.query = p_query)
      AND (p_subject = '' OR concat_ws(E'\n', a.repository, a.tag, '', '') ~ p_subject)
)
SELECT l.*, cardinality(p_allow) > 0 AND l.gap = ANY (p_allow),
       p_exceptions <> '' AND l.gap <> '' AND concat_ws(E'\n', l.source, l.repository, l.gap) ~ p_exceptions
FROM lines l WHERE cardinality(p_gaps) = 0 OR l.gap = ANY (p_gaps)
$$;

-- Whether a pinned digest's anchor has a complete listing. If the digest is still
-- unverified then, the provider cannot identify it.
CREATE OR REPLACE FUNCTION weir.has_complete_listing(p_source text, p_target text) RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE
SET enable_seqscan = off SET enable_nestloop = on
AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM weir.target_queue t JOIN weir.listings l ON l.anchor_id BETWEEN t.id AND t.id
        WHERE t.target = p_target AND t.source = p_source AND t.kind = 'anchor' AND l.complete);
END $$;

-- Each source's settings at p_as_of. A source has its present settings if p_as_of is
-- null or the config of that time did not have its name.
CREATE OR REPLACE FUNCTION weir.list_source_settings(p_as_of timestamptz) RETURNS TABLE (
    name text, driver text, platform text, registry text, configured boolean, enabled boolean, paused boolean,
    refresh_interval interval, rescan_interval interval, max_attempts integer, queries text[], exclude_pattern text
) LANGUAGE sql STABLE PARALLEL SAFE AS $$
WITH past AS NOT MATERIALIZED (
    SELECT weir.follow_renames(e.key, v.published_at) AS name, e.value AS settings, coalesce((v.document #> ARRAY['supervisor', 'sources', e.key, 'enabled'])::boolean, true) AS is_switched_on
    FROM (SELECT c.document, c.published_at FROM weir.config_versions c WHERE c.published_at <= p_as_of ORDER BY c.id DESC LIMIT 1) v, jsonb_each(v.document -> 'sources') e
    WHERE p_as_of IS NOT NULL
)
SELECT s.name, s.driver, s.platform, s.registry, s.configured, s.enabled OR p_as_of IS NOT NULL, s.paused AND p_as_of IS NULL,
       s.refresh_interval, s.rescan_interval, s.max_attempts, ARRAY(SELECT q.query FROM weir.source_queries q WHERE q.source = s.name), s.exclude_pattern
FROM weir.sources s WHERE p_as_of IS NULL OR s.name NOT IN (SELECT p.name FROM past p)
UNION ALL
SELECT s.name, s.driver, p.settings ->> 'platform', s.registry, true, p.is_switched_on AND (p.settings -> 'enabled')::boolean, false,
       -- The document has durations in nanoseconds.
       make_interval(secs => nullif((p.settings #> '{resolver,refresh_interval}')::float8, 0) / 1e9),
       make_interval(secs => nullif((p.settings #> '{scan,rescan_interval}')::float8, 0) / 1e9),
       (p.settings #> '{scan,max_attempts}')::integer, ARRAY(SELECT jsonb_array_elements_text(p.settings -> 'queries')), p.settings ->> 'exclude_pattern'
FROM weir.sources s JOIN past p ON p.name = s.name WHERE p_as_of IS NOT NULL
$$;

-- The rows of weir.scanner_settings at p_as_of, or now if that is null.
CREATE OR REPLACE FUNCTION weir.list_scanner_settings(p_as_of timestamptz) RETURNS TABLE (name text, input text, rescan_interval interval)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
SELECT c.name, c.input, c.rescan_interval FROM weir.scanner_settings c WHERE p_as_of IS NULL
UNION ALL
SELECT e.key, e.value ->> 'input', make_interval(secs => (e.value -> 'rescan_interval')::float8 / 1e9)
FROM (SELECT c.document FROM weir.config_versions c WHERE c.published_at <= p_as_of ORDER BY c.id DESC LIMIT 1) v,
     jsonb_each(v.document -> 'scanner_settings') e
WHERE p_as_of IS NOT NULL
$$;

-- A row's status at p_as_of, as far as its holds and results show it: cold, failed, done or pending.
-- p_max_attempts is null for an anchor.
CREATE OR REPLACE FUNCTION weir.get_past_status(p_id bigint, p_max_attempts integer, p_as_of timestamptz) RETURNS text LANGUAGE plpgsql STABLE PARALLEL SAFE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_nestloop = on
AS $$
BEGIN
    RETURN coalesce(
        (SELECT CASE WHEN e.to_status = 'cold' THEN 'cold' END
         FROM weir.policy_events e JOIN weir.policy_applies a ON a.id BETWEEN e.apply_id AND e.apply_id
         WHERE e.target_id = p_id AND a.applied_at <= p_as_of ORDER BY e.apply_id DESC LIMIT 1),
        -- An anchor has no results. It was done then if it is done and has not changed since.
        (SELECT t.status FROM weir.target_queue t
         WHERE p_max_attempts IS NULL AND t.id = p_id AND t.status = 'done' AND t.updated_at <= p_as_of),
        (SELECT CASE WHEN r.outcome IN ('done', 'failed') THEN r.outcome WHEN r.outcome <> 'released' AND r.attempt >= p_max_attempts THEN 'failed' END
         FROM weir.results r WHERE r.target_id = p_id AND r.finished_at <= p_as_of ORDER BY r.finished_at DESC LIMIT 1),
        'pending');
END $$;
