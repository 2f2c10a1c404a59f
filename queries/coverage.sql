-- The statements here and in explain.sql run after PreferIndexes. Their OFFSET 0
-- limits a lookup to one probe per key, on the index that matches its conditions.

-- name: PreferIndexes :exec
SELECT set_config(name, 'off', true) FROM unnest('{enable_seqscan,enable_bitmapscan,enable_sort,jit}'::text[]) name;

-- name: PreferHashJoins :exec
-- The planner cannot estimate the rows of a key range, and a nested loop over one is quadratic.
SELECT set_config('enable_nestloop', 'off', true), set_config('enable_mergejoin', 'off', true),
       set_config('enable_memoize', 'off', true), set_config('work_mem', '32MB', true);

-- name: ListSourceRules :many
SELECT s.name, s.driver, s.platform, coalesce(s.registry, '')::text AS registry, s.configured, s.enabled, s.paused, s.max_attempts,
       coalesce(s.max_per_hour, 0)::integer AS max_per_hour,
       coalesce(s.refresh_interval, '0')::interval AS refresh_interval, coalesce(s.rescan_interval, '0')::interval AS rescan_interval,
       ARRAY(SELECT q.query FROM weir.retired_queries q WHERE q.source = s.name AND q.platform = s.platform)::text[] AS retired_queries
FROM weir.sources s ORDER BY s.name;

-- name: ListQueryListings :many
-- The state of each query under its policy, now or at as_of. A past state with a category counts as failing.
SELECT k.source::text AS source, k.query::text AS query, q.listed_at, q.deep_at, coalesce(q.failing, false)::boolean AS failing,
       coalesce(q.category, '')::text AS category, coalesce(q.http_status, 0)::integer AS http_status,
       (SELECT count(*) FROM weir.retries r
        WHERE r.source = k.source AND r.query = k.query AND r.policy_hash = k.policy_hash
          AND r.created_at <= coalesce(sqlc.narg(as_of)::timestamptz, 'infinity')) AS retry_count,
       ARRAY(SELECT n.name FROM weir.invalid_names n WHERE n.source = k.source AND n.query = k.query ORDER BY n.name)::text[] AS invalid_names
FROM (SELECT unnest(@sources::text[]) AS source, unnest(@queries::text[]) AS query, unnest(@policy_hashes::text[]) AS policy_hash) k
LEFT JOIN LATERAL (
    SELECT s.policy_hash, s.listed_at, s.deep_at, s.category, s.http_status, s.failures > 0 AS failing FROM weir.query_states s
    WHERE s.source = k.source AND s.query = k.query AND s.since <= coalesce(sqlc.narg(as_of)::timestamptz, 'infinity')
    UNION ALL
    SELECT h.policy_hash, h.listed_at, h.deep_at, h.category, h.http_status, h.category IS NOT NULL FROM weir.query_state_history h
    WHERE h.source = k.source AND h.query = k.query AND h.since <= sqlc.narg(as_of)::timestamptz AND h.until > sqlc.narg(as_of)::timestamptz
) q ON q.policy_hash = k.policy_hash;

-- name: ListConfigsAt :many
-- The config that was current at as_of, if any, and the past and present name of each of its sources.
SELECT v.document, n.past_names::text[] AS past_names, n.present_names::text[] AS present_names
FROM (SELECT c.document, c.published_at FROM weir.config_versions c WHERE c.published_at <= @as_of::timestamptz ORDER BY c.id DESC LIMIT 1) v,
LATERAL (
    SELECT array_agg(k.name) AS past_names, array_agg(weir.follow_renames(k.name, v.published_at)) AS present_names
    FROM jsonb_object_keys(v.document -> 'sources') k (name)) n;

-- name: GetDigestListing :one
SELECT coalesce(max(l.category), '')::text AS category, coalesce(max(l.http_status), 0)::integer AS http_status
FROM weir.target_queue t JOIN weir.listings l ON l.anchor_id BETWEEN t.id AND t.id
WHERE t.target = @target::text AND t.source = @source::text AND t.kind = 'anchor';

-- name: HasRepositoryAnchor :one
SELECT EXISTS (
    SELECT FROM (
        SELECT t.source, t.target FROM weir.target_queue t
        WHERE t.kind = 'anchor' AND weir.repository_key(t.target) >= @low::text AND weir.repository_key(t.target) < @high::text
          AND t.created_at <= coalesce(sqlc.narg(as_of)::timestamptz, 'infinity') OFFSET 0
    ) a WHERE a.source = @source::text AND a.target ~ @expression::text AND a.target || '@' = weir.repository_key(a.target));

-- name: ListKeysOfQuery :many
-- The repository keys and external targets of the rows that are attributed to a query.
SELECT DISTINCT (CASE WHEN t.source <> ALL (ARRAY(SELECT s.name FROM weir.sources s WHERE s.registry IS NOT NULL)) THEN t.target
                      WHEN t.kind = 'digest' THEN split_part(t.target, '@', 1) || '@'
                      ELSE weir.repository_key(t.target) END)::text AS key
FROM (SELECT q.source, q.kind, q.target, q.query FROM weir.target_queue q WHERE hashtext(q.query) = hashtext(@query::text) OFFSET 0) t
WHERE t.query = @query::text AND @source::text IN ('', t.source);

-- name: GetCoveragePageEnd :one
-- The exclusive upper key of a page of about row_count targets or tags, or '' if the
-- ranges have fewer. A page never ends inside a repository that has tags or pins.
WITH key_ranges AS NOT MATERIALIZED (SELECT unnest(@lows::text[]) AS low, unnest(@highs::text[]) AS high)
SELECT coalesce(CASE WHEN strpos(e.key, '@') > 0 AND (
                         EXISTS (SELECT FROM weir.tags t WHERE t.until IS NULL AND t.repository || '@' = split_part(e.key, '@', 1) || '@')
                         OR EXISTS (SELECT FROM weir.tags t WHERE t.until IS NOT NULL AND t.repository || '@' = split_part(e.key, '@', 1) || '@')
                         OR EXISTS (SELECT FROM weir.pins p WHERE p.repository || '@' = split_part(e.key, '@', 1) || '@'))
                     THEN split_part(e.key, '@', 1) || 'A' ELSE e.key END, '')::text AS page_end
FROM (SELECT least(
    (SELECT t.target FROM key_ranges k, LATERAL (
         SELECT q.target FROM weir.target_queue q WHERE q.target >= k.low AND q.target < k.high ORDER BY q.target OFFSET 0) t
     OFFSET @row_count::integer LIMIT 1),
    (SELECT t.repository || '@' FROM key_ranges k, LATERAL (
         SELECT x.repository FROM weir.tags x
         WHERE x.until IS NULL AND x.repository || '@' >= k.low AND x.repository || '@' < k.high ORDER BY x.repository || '@' OFFSET 0) t
     OFFSET @row_count::integer LIMIT 1)) AS key OFFSET 0) e;

-- name: ListCoverageLines :many
-- A result above 2 KiB is omitted; ListLatestResults reads it.
SELECT l.kind::text AS kind, l.source::text AS source, coalesce(l.query, '')::text AS query, l.repository::text AS repository, l.tag::text AS tag, l.image_platform::text AS image_platform,
       l.digest::text AS digest, coalesce(l.index_digest, '')::text AS index_digest, l.scanner::text AS scanner, l.target::text AS target, l.origin::text AS origin,
       coalesce(l.id, 0)::bigint AS id, coalesce(l.status, '')::text AS status, coalesce(l.attempts, 0)::integer AS attempts,
       coalesce(l.due_at, '0001-01-01Z')::timestamptz AS due_at, coalesce(l.listed_at, '0001-01-01Z')::timestamptz AS listed_at,
       coalesce(l.scanned_at, '0001-01-01Z')::timestamptz AS scanned_at, coalesce(l.same_as, 0)::bigint AS same_as,
       coalesce(octet_length(l.result) > 2048, false)::boolean AS has_large_result,
       (CASE WHEN octet_length(l.result) <= 2048 THEN l.result ELSE '' END)::text AS result,
       coalesce(l.cause, '')::text AS cause, coalesce(l.category, '')::text AS category, coalesce(l.http_status, 0)::integer AS http_status,
       l.gap::text AS gap, coalesce((SELECT r.sha256 FROM weir.reports r WHERE r.id = l.report_id), '')::text AS report_sha256
FROM weir.coverage_lines(@lows::text[], @highs::text[], @sources::text[], @query::text, @scanners::text[], @subject::text,
                         @max_age::interval, @include_superseded::boolean, @allow::text[], @gaps::text[],
                         @exceptions::text, @require_report::boolean, sqlc.narg(as_of)::timestamptz) l;

-- name: CountCoverageLines :many
-- Results without a stored report are searched as text, since parsing each would dominate the statement.
SELECT l.source::text AS source, l.scanner::text AS scanner, l.gap::text AS gap, l.allowed::boolean AS allowed,
       l.has_exception::boolean AS has_exception, count(*) AS line_count,
       coalesce(min(l.scanned_at), '0001-01-01Z')::timestamptz AS oldest_scan,
       coalesce(min(l.listed_at), '0001-01-01Z')::timestamptz AS oldest_listing,
       count(*) FILTER (WHERE l.origin = 'unverified_pin') AS unverified_count,
       count(*) FILTER (WHERE l.report_id IS NOT NULL OR l.result LIKE '%"output"%') AS saved_count,
       count(*) FILTER (WHERE CASE WHEN l.report_id IS NULL THEN l.result LIKE '%"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"%'
           ELSE l.report_id = (SELECT r.id FROM weir.reports r WHERE r.sha256 = 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855') END) AS empty_count
FROM weir.coverage_lines(@lows::text[], @highs::text[], @sources::text[], @query::text, @scanners::text[], @subject::text,
                         @max_age::interval, @include_superseded::boolean, @allow::text[], @gaps::text[],
                         @exceptions::text, @require_report::boolean, sqlc.narg(as_of)::timestamptz) l
GROUP BY 1, 2, 3, 4, 5;

-- name: ListLatestResults :many
SELECT k.id::bigint AS id, r.result::text AS result
FROM unnest(@ids::bigint[]) k (id),
LATERAL (
    SELECT x.result FROM weir.results x
    WHERE x.target_id = k.id AND x.outcome = 'done' AND x.finished_at <= coalesce(sqlc.narg(as_of)::timestamptz, 'infinity') ORDER BY x.finished_at DESC LIMIT 1) r;
