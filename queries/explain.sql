-- name: ListTargetsByID :many
SELECT t.target FROM weir.target_queue t WHERE t.id = @id AND (cardinality(@sources::text[]) = 0 OR t.source = ANY (@sources::text[]));

-- name: ListRowsOfTargets :many
SELECT t.id, t.source, t.platform, t.kind, t.scanner, t.target, t.query, t.status, t.attempts, t.priority,
       t.due_at, t.created_at, t.updated_at, t.lease_owner, t.lease_expires_at, t.reserved, t.latest_report_sha256
FROM unnest(@targets::text[]) k (target), LATERAL (SELECT * FROM weir.targets q WHERE q.target = k.target OFFSET 0) t;

-- name: ListRowStates :many
SELECT t.id, (t.kind = 'digest' AND weir.is_superseded(t.source, t.target))::boolean AS superseded,
       weir.is_pinned_index(t.source, t.target)::boolean AS is_index,
       coalesce(weir.get_rescan_interval(t.source, t.scanner), '0')::interval AS rescan_interval,
       coalesce((SELECT c.input FROM weir.scanner_settings c WHERE c.name = t.scanner COLLATE "default"), '')::text AS input,
       l.listed_at, l.completed_at, l.missing_since, l.category, l.http_status,
       (SELECT count(*) FROM weir.results r WHERE r.target_id = t.id) AS results
FROM unnest(@ids::bigint[]) k (id)
CROSS JOIN LATERAL (SELECT * FROM weir.target_queue q WHERE q.id = k.id OFFSET 0) t
LEFT JOIN weir.listings l ON l.anchor_id BETWEEN t.id AND t.id;

-- Each row's latest attempts, newest first.
-- name: ListAttemptsOfRows :many
SELECT r.target_id, r.attempt, r.outcome, r.owner, coalesce(r.delivered_by, '')::text AS delivered_by, r.claimed_at, r.finished_at, r.scanned_at, coalesce(r.same_as, 0)::bigint AS same_as,
       coalesce(r.result::text, '')::text AS result,
       coalesce((SELECT p.sha256 FROM weir.reports p WHERE p.id = r.report_id), '')::text AS report_sha256,
       coalesce((SELECT p.sha256 FROM weir.reports p WHERE p.id = r.input_report_id), '')::text AS input_sha256,
       coalesce((SELECT s.target FROM weir.target_queue s WHERE s.id = r.same_as AND (cardinality(@sources::text[]) = 0 OR s.source = ANY (@sources::text[]))), '')::text AS same_as_target
FROM unnest(@ids::bigint[]) k (id),
LATERAL (SELECT * FROM weir.results x WHERE x.target_id = k.id ORDER BY x.finished_at DESC LIMIT @max_rows::integer) r;

-- The current tags of a repository, or one of them, and then the past ones.
-- name: ListTagsOfRepository :many
(SELECT t.* FROM weir.tags t
 WHERE t.repository = @repository::text AND t.until IS NULL AND @tag::text = ''
 ORDER BY t.source, t.tag LIMIT @max_rows::integer)
UNION ALL
(SELECT t.* FROM weir.tags t
 WHERE t.repository = @repository::text AND t.until IS NOT NULL AND @tag::text = ''
 ORDER BY t.source, t.tag, t.until DESC LIMIT @max_rows::integer)
UNION ALL
(SELECT t.* FROM weir.sources s, LATERAL (
    SELECT * FROM weir.tags c WHERE c.repository = @repository::text AND c.source = s.name COLLATE "C" AND c.tag = @tag::text AND c.until IS NULL OFFSET 0
 ) t LIMIT @max_rows::integer)
UNION ALL
(SELECT t.* FROM weir.sources s, LATERAL (
    SELECT * FROM weir.tags p WHERE p.repository = @repository::text AND p.source = s.name COLLATE "C" AND p.tag = @tag::text AND p.until IS NOT NULL OFFSET 0
 ) t ORDER BY t.until DESC LIMIT @max_rows::integer);

-- The current and past tags of a digest, in the repositories from low to high.
-- name: ListTagsOfDigest :many
(SELECT t.* FROM weir.tags t
 WHERE t.image_digest = @digest::text AND t.repository BETWEEN @low::text AND @high::text LIMIT @max_rows::integer)
UNION ALL
(SELECT t.* FROM weir.tags t
 WHERE t.digest = @digest::text AND t.repository BETWEEN @low::text AND @high::text AND t.image_digest <> t.digest LIMIT @max_rows::integer);

-- name: ListTargetsOfContent :many
SELECT (SELECT t.target FROM weir.target_queue t WHERE t.id = c.target_id)::text FROM weir.contents c WHERE c.digest = @digest::text;

-- name: ListHoldsOfRows :many
SELECT e.target_id, e.from_status, e.to_status, a.applied_at, a.actor, a.reason, a.hash
FROM unnest(@ids::bigint[]) k (id),
LATERAL (SELECT * FROM weir.policy_events x WHERE x.target_id = k.id ORDER BY x.apply_id DESC LIMIT @max_rows::integer) e
JOIN weir.policy_applies a ON a.id BETWEEN e.apply_id AND e.apply_id;

-- name: ListPinsOfDigest :many
-- The active pins of a digest or of an index that contains it, with the images of each.
SELECT i.source::text AS source, i.repository::text AS repository, i.digest::text AS digest, i.holder::text AS holder, i.image_digest, i.verified
FROM unnest(@repositories::text[]) k (repository),
LATERAL (
    SELECT @digest::text AS digest
    UNION
    SELECT x.digest FROM weir.digest_images x WHERE x.image_digest = @digest::text AND x.repository = k.repository
) d,
weir.sources s,
LATERAL (SELECT * FROM weir.pinned_images p WHERE p.repository = k.repository AND p.source = s.name COLLATE "C" AND p.digest = d.digest OFFSET 0) i
WHERE @digest::text IN (i.digest, i.image_digest);
