-- name: StartGate :exec
SELECT weir.start_gate(@source::text, @kind::text, @targets::text[], @priority::integer, @holder::text, @until::timestamptz);

-- name: EndGatePins :exec
UPDATE weir.pins SET until = now() WHERE holder = @holder::text AND holder <> 'manual' AND until > now();

-- name: RenewGatePins :exec
-- Reactivates the pins of a gate that is resumed after they ended.
UPDATE weir.pins SET until = @until::timestamptz WHERE holder = @holder::text AND holder <> 'manual' AND until <= now();

-- name: GetGateResolution :one
-- The state of a reference's anchor, and the image digests that the reference has now.
SELECT coalesce(a.status, '')::text AS status,
       coalesce(weir.is_retired(a.source COLLATE "default", a.platform COLLATE "default", 'anchor', a.query), false)::boolean AS is_retired,
       coalesce(a.status IN ('done', 'failed', 'deferred') AND l.listed_at >= @started_at::timestamptz, false)::boolean AS is_answered,
       coalesce(CASE WHEN l.listed_at >= @started_at::timestamptz THEN l.category END, '')::text AS category,
       coalesce(l.http_status, 0)::integer AS http_status,
       weir.is_digest_resolved(s.name, @target::text)::boolean AS is_digest_resolved,
       ARRAY(SELECT t.image_digest FROM weir.tags t
             WHERE t.repository = @repository::text AND t.source = s.name AND t.tag = @tag::text AND t.until IS NULL AND t.image_digest <> ''
             UNION ALL
             SELECT i.image_digest FROM weir.digest_images i
             WHERE i.repository = @repository::text AND i.source = s.name AND i.digest = @digest::text)::text[] AS image_digests
FROM weir.sources s
LEFT JOIN weir.targets a ON a.target = @target::text AND a.source = s.name AND a.platform = s.platform AND a.kind = 'anchor'
LEFT JOIN weir.listings l ON l.anchor_id = a.id
WHERE s.name = @source::text;

-- name: RequeueStaleRows :exec
-- The status is checked again, so that concurrent gates do not restart each other's scan.
SELECT weir.requeue(ARRAY(
    SELECT t.id FROM weir.target_queue t WHERE t.id = ANY (@ids::bigint[]) AND t.status = 'done' ORDER BY t.id FOR NO KEY UPDATE), now());

-- name: RaiseGatedImages :exec
SELECT weir.admit(@source::text, NULL, 'digest', NULL, @priority::integer, @targets::text[], p_raise => true, p_is_temporary => true);

-- name: ListGateReports :many
SELECT l.target_id, l.lists_findings, coalesce(x.state, 'pending')::text AS state, coalesce(x.cause, '')::text AS cause
FROM weir.latest_reports l LEFT JOIN weir.report_indexes x ON x.report_id = l.report_id AND NOT l.is_pending
WHERE l.target_id = ANY (@target_ids::bigint[]);

-- name: ListGateFindings :many
SELECT l.target_id, f.severity, f.advisory, f.aliases, f.package, f.version, f.type, f.purl, f.fixed_version,
       coalesce((SELECT min(s.first_seen_at) FROM weir.first_seen_findings s WHERE s.target_id = l.target_id AND f.id = ANY (s.finding_ids)),
                l.recorded_at)::timestamptz AS first_seen_at
FROM weir.latest_reports l
JOIN weir.report_indexes x ON x.report_id = l.report_id
CROSS JOIN LATERAL (SELECT * FROM weir.findings d WHERE d.id = ANY (x.finding_ids) OFFSET 0) f
WHERE l.target_id = ANY (@target_ids::bigint[]) AND l.lists_findings
  AND f.severity >= @min_severity::integer AND (NOT @fixable::boolean OR f.fixed_version <> '')
ORDER BY f.severity DESC, f.advisory, f.package, f.version, l.target_id;
