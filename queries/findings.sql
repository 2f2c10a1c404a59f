-- Searches of the index. They run with custom plans, in which the planner removes the
-- conditions that a parameter disables. A scope is the targets in [low, high) that match
-- pattern, if that is not empty, and are in deployed_targets, if that is not null, of
-- the given sources and scanners.

-- name: MatchPackageIDs :many
SELECT id FROM weir.packages
WHERE CASE WHEN @is_purl::boolean THEN lower(purl) ELSE lower(name) END ~ @name_pattern::text AND version ~ @version_pattern::text;

-- name: MatchFindingIDs :many
SELECT id FROM weir.findings
WHERE search_keys @> ARRAY[@search_key::text] AND severity >= @min_severity::integer AND (NOT @fixable::boolean OR fixed_version <> '');

-- name: GetPackages :many
SELECT id, name, version, type, purl FROM weir.packages WHERE id = ANY (@ids::integer[]);

-- name: GetFindings :many
SELECT id, severity, advisory, aliases, package, version, type, purl, fixed_version FROM weir.findings WHERE id = ANY (@ids::integer[]);

-- name: GetSearchCursor :one
SELECT target, source FROM weir.target_queue WHERE id = @id;

-- name: FindScanWindowEnd :one
SELECT target FROM weir.latest_reports WHERE target >= @low::text AND target < @high::text ORDER BY target OFFSET @window_size::integer LIMIT 1;

-- name: ScanMatchingImages :many
-- Reads the scope in order and tests each report: for one of entry_ids or, if that is
-- null, for a finding of min_severity. An image appears once per matching report.
SELECT m.target, m.source FROM (
    SELECT l.target, l.source FROM weir.latest_reports l
    WHERE l.target >= @low::text AND l.target < @high::text AND (@pattern::text = '' OR l.target ~ @pattern::text)
      AND (l.target > @after_target::text OR l.source > @after_source::text)
      AND l.source = ANY (@sources::text[]) AND l.scanner = ANY (@scanners::text[])
      AND (@deployed_targets::text[] IS NULL OR l.target = ANY (@deployed_targets::text[]))
      AND CASE WHEN @is_packages::boolean THEN l.lists_packages ELSE l.lists_findings END
      AND EXISTS (
          SELECT FROM weir.report_indexes x
          WHERE x.report_id = l.report_id AND CASE
              WHEN @entry_ids::integer[] IS NULL
                  THEN 0 < ANY ((CASE WHEN @fixable::boolean THEN x.fixable_counts ELSE x.severity_counts END)[(@min_severity::integer) + 1 : 6])
              WHEN cardinality(@entry_ids::integer[]) <= 8
                  THEN CASE WHEN @is_packages::boolean THEN x.package_ids ELSE x.finding_ids END && @entry_ids::integer[]
              -- && compares every pair of elements, while = ANY uses a hash table.
              ELSE EXISTS (
                  SELECT FROM (SELECT unnest(CASE WHEN @is_packages::boolean THEN x.package_ids ELSE x.finding_ids END) AS id) e
                  WHERE e.id = ANY (@entry_ids::integer[])) END
          OFFSET 0)
    ORDER BY l.target, l.source OFFSET 0
) m
WHERE weir.is_current_target(m.source, m.target)
LIMIT @row_limit::integer;

-- name: LookUpMatchingImages :many
-- Returns the rows of ScanMatchingImages through the GIN index.
SELECT m.target, m.source FROM (
    SELECT l.target, l.source
    FROM weir.report_indexes x
    CROSS JOIN LATERAL (SELECT * FROM weir.latest_reports r WHERE r.report_id = x.report_id OFFSET 0) l
    WHERE CASE WHEN @is_packages::boolean THEN x.package_ids ELSE x.finding_ids END && @entry_ids::integer[]
      AND l.target >= @low::text AND l.target < @high::text AND (@pattern::text = '' OR l.target ~ @pattern::text)
      AND (l.target > @after_target::text OR l.source > @after_source::text)
      AND l.source = ANY (@sources::text[]) AND l.scanner = ANY (@scanners::text[])
      AND (@deployed_targets::text[] IS NULL OR l.target = ANY (@deployed_targets::text[]))
      AND CASE WHEN @is_packages::boolean THEN l.lists_packages ELSE l.lists_findings END
    ORDER BY l.target, l.source OFFSET 0
) m
WHERE weir.is_current_target(m.source, m.target)
LIMIT @row_limit::integer;

-- name: ListReportEntries :many
-- The package or finding ids of the images' latest reports.
SELECT l.target, l.source, l.scanner, l.target_id,
       (SELECT CASE WHEN @is_packages::boolean THEN x.package_ids ELSE x.finding_ids END
        FROM weir.report_indexes x WHERE x.report_id = l.report_id)::integer[] AS entry_ids
FROM weir.latest_reports l
WHERE l.target = ANY (@targets::text[]) AND l.scanner = ANY (@scanners::text[])
  AND CASE WHEN @is_packages::boolean THEN l.lists_packages ELSE l.lists_findings END
ORDER BY l.scanner;

-- name: ListReportsByImage :many
-- The ids of each image's latest reports of findings. The images are those in targets, where
-- only_current applies, or if that is null all current ones, for which a join is faster than weir.is_current_target.
WITH reports AS NOT MATERIALIZED (
    SELECT l.target, l.source, l.report_id FROM weir.latest_reports l
    WHERE l.target >= @low::text AND l.target < @high::text AND (@pattern::text = '' OR l.target ~ @pattern::text)
      AND l.source = ANY (@sources::text[]) AND l.scanner = ANY (@scanners::text[]) AND l.lists_findings
      AND (@targets::text[] IS NULL OR l.target = ANY (@targets::text[]))
      AND (@entry_ids::integer[] IS NULL OR l.report_id IN (SELECT x.report_id FROM weir.report_indexes x WHERE x.finding_ids && @entry_ids::integer[]))
)
SELECT m.target::text AS target, m.source::text AS source,
       array_agg(m.report_id)::bigint[] AS report_ids
FROM (
    SELECT * FROM reports r
    WHERE CASE WHEN @targets::text[] IS NULL THEN r.source = ANY (@external_sources::text[])
               ELSE NOT @only_current::boolean OR weir.is_current_target(r.source, r.target) END
    UNION ALL
    SELECT * FROM reports r
    WHERE @targets::text[] IS NULL AND r.source <> ALL (@external_sources::text[]) AND NOT EXISTS (
        SELECT FROM weir.sources s WHERE s.name = r.source AND s.exclude_pattern IS NOT NULL AND r.target ~ s.exclude_pattern
    ) AND (r.target, r.source) IN (
        SELECT c.repository || '@' || c.image_digest, c.source FROM weir.current_images c
        WHERE @pattern::text = '' OR c.repository >= @low::text AND c.repository < @high::text)
) m
GROUP BY m.target, m.source ORDER BY min(m.report_id);

-- name: ListReportFindings :many
SELECT report_id, finding_ids::integer[] AS finding_ids FROM weir.report_indexes WHERE report_id = ANY (@report_ids::bigint[]);

-- name: ListFirstSeenFindings :many
SELECT target_id, first_seen_at, finding_ids FROM weir.first_seen_findings WHERE target_id = ANY (@target_ids::bigint[]);

-- name: ListReportSummaries :many
SELECT l.target, l.source, l.scanner, l.recorded_at, l.lists_packages, l.lists_findings, r.sha256,
       coalesce(x.state, 'pending')::text AS state, coalesce(x.cause, '')::text AS cause, coalesce(x.format, '')::text AS format,
       coalesce(x.tool_name, '')::text AS tool_name, coalesce(x.tool_version, '')::text AS tool_version,
       coalesce(cardinality(x.package_ids), 0)::integer AS package_count, x.severity_counts, x.fixable_counts
FROM weir.latest_reports l
JOIN weir.reports r ON r.id = l.report_id
LEFT JOIN weir.report_indexes x ON x.report_id = l.report_id AND NOT l.is_pending
WHERE l.target = ANY (@targets::text[]) AND l.scanner = ANY (@scanners::text[])
ORDER BY l.scanner;

-- name: ListImageLabels :many
-- The current tags and the platform of each target, also of one that is no longer current.
SELECT n.target::text AS target, i.source, i.tag::text AS tag, i.image_platform
FROM (SELECT DISTINCT unnest(@targets::text[]) COLLATE "C" AS target) n
CROSS JOIN LATERAL (
    SELECT t.source, CASE WHEN t.until IS NULL AND t.skip IS NULL THEN t.tag ELSE '' END AS tag, t.image_platform FROM weir.tags t
    WHERE t.image_digest = split_part(n.target, '@', 2) AND t.repository = split_part(n.target, '@', 1)
    UNION ALL
    SELECT d.source, '', d.image_platform FROM weir.digest_images d
    WHERE d.image_digest = split_part(n.target, '@', 2) AND d.repository = split_part(n.target, '@', 1)
    OFFSET 0
) i
ORDER BY i.tag;

-- name: ListReferencedImages :many
-- The images of a current tag, of any known digest, or an external source's target.
SELECT DISTINCT i.target::text AS target, i.source FROM (
    SELECT c.repository || '@' || c.image_digest AS target, c.source FROM weir.current_images c
    WHERE c.repository = ANY (@repositories::text[]) AND c.source = ANY (@sources::text[])
      AND CASE WHEN @digest::text = '' THEN c.tag = @tag::text AND c.tag <> '' ELSE c.image_digest = @digest::text END
    UNION ALL
    SELECT t.repository || '@' || t.image_digest, t.source FROM weir.tags t
    WHERE t.repository = ANY (@repositories::text[]) AND (t.digest = @digest::text OR t.image_digest = @digest::text) AND t.skip IS NULL AND @digest::text <> ''
    UNION ALL
    SELECT d.repository || '@' || d.image_digest, d.source FROM weir.digest_images d
    WHERE d.repository = ANY (@repositories::text[]) AND @digest::text IN (d.digest, d.image_digest) AND d.skip IS NULL
    UNION ALL
    SELECT l.target, l.source FROM weir.latest_reports l
    WHERE l.target = ANY (@targets::text[])
      AND NOT EXISTS (SELECT FROM weir.digest_images d WHERE (d.repository, d.digest) = (split_part(l.target, '@', 1), @digest::text) AND d.image_digest <> d.digest)
    UNION ALL
    SELECT q.target, q.source FROM weir.target_queue q WHERE q.target = @reference::text AND q.source = ANY (@external_sources::text[])
) i
WHERE i.source = ANY (@sources::text[])
ORDER BY 1, 2;

-- name: ListDeployedImages :many
-- Includes the running images that have no source or no digest yet, which cannot have a report.
SELECT DISTINCT coalesce(d.repository || '@' || d.image_digest, c.target)::text AS target, c.source
FROM weir.cluster_images c LEFT JOIN weir.deployed_images d ON (d.cluster, d.target) = (c.cluster, c.target)
WHERE @cluster::text IN ('', c.cluster) AND coalesce(nullif(c.repository, ''), c.target) ~ @pattern::text AND c.source = ANY (@sources::text[])
  -- These entries of an index are not meant to be scanned.
  AND NOT EXISTS (
      SELECT FROM weir.digest_images i
      WHERE (i.repository, i.source, i.digest, i.image_digest) = (c.repository, c.source, c.digest, d.image_digest)
        AND i.skip IN ('attestation', 'signature', 'not_an_image', 'platform_filter'))
  AND NOT EXISTS (
      SELECT FROM weir.tags t
      WHERE (t.repository, t.source, t.tag, t.image_digest) = (c.repository, c.source, c.tag, d.image_digest) AND c.digest = '' AND t.until IS NULL
        AND t.skip IN ('attestation', 'signature', 'not_an_image', 'platform_filter'));

-- name: HasImagesInScope :one
SELECT (EXISTS (
    SELECT FROM weir.current_images c
    WHERE c.repository >= @low::text AND c.repository < @high::text AND c.repository ~ @pattern::text AND c.source = ANY (@sources::text[])
      AND NOT EXISTS (SELECT FROM weir.sources s WHERE s.name = c.source AND s.exclude_pattern IS NOT NULL AND c.repository ~ s.exclude_pattern)
) OR EXISTS (
    SELECT FROM weir.target_queue q
    WHERE q.target >= @low::text AND q.target < @high::text AND q.target ~ @pattern::text AND q.source = ANY (@external_sources::text[])
))::boolean;

-- name: ListUnindexedImages :many
-- The first current images without a report of the kind, each with the count of all.
SELECT u.target::text AS target, u.source, count(*) OVER () AS total_count FROM (
    SELECT DISTINCT i.target, i.source FROM (
        SELECT c.repository || '@' || c.image_digest AS target, c.source FROM weir.current_images c
        WHERE @deployed_targets::text[] IS NULL AND c.source = ANY (@sources::text[])
          AND (@pattern::text = '' OR c.repository >= @low::text AND c.repository < @high::text AND c.repository ~ @pattern::text)
          AND NOT EXISTS (SELECT FROM weir.sources s WHERE s.name = c.source AND s.exclude_pattern IS NOT NULL AND c.repository ~ s.exclude_pattern)
        UNION ALL
        SELECT q.target, q.source FROM weir.target_queue q
        WHERE @deployed_targets::text[] IS NULL AND cardinality(@external_sources::text[]) > 0 AND q.source = ANY (@external_sources::text[])
          AND (@pattern::text = '' OR q.target >= @low::text AND q.target < @high::text AND q.target ~ @pattern::text)
        UNION ALL
        SELECT d.target, d.source
        FROM (SELECT unnest(@deployed_targets::text[]) COLLATE "C" AS target, unnest(@deployed_sources::text[]) COLLATE "C" AS source) d
    ) i
    WHERE NOT EXISTS (
        SELECT FROM weir.latest_reports l
        WHERE l.target = i.target AND l.source = i.source AND l.scanner = ANY (@scanners::text[])
          AND (@pattern::text = '' OR l.target >= @low::text AND l.target < @high::text)
          AND CASE WHEN @is_packages::boolean THEN l.lists_packages ELSE l.lists_findings END)
) u
ORDER BY u.target, u.source LIMIT @row_limit::integer;

-- name: ListImagesWithFailedReports :many
-- The first current images with a malformed or damaged latest report, each with the count of all.
SELECT f.target, f.source, count(*) OVER () AS total_count FROM (
    SELECT DISTINCT l.target, l.source
    FROM weir.report_indexes x
    CROSS JOIN LATERAL (SELECT * FROM weir.latest_reports r WHERE r.report_id = x.report_id OFFSET 0) l
    WHERE x.state IN ('malformed', 'damaged') AND NOT l.is_pending
      AND l.target >= @low::text AND l.target < @high::text AND (@pattern::text = '' OR l.target ~ @pattern::text)
      AND l.source = ANY (@sources::text[]) AND l.scanner = ANY (@scanners::text[])
      AND (@deployed_targets::text[] IS NULL OR l.target = ANY (@deployed_targets::text[]))
) f
WHERE weir.is_current_target(f.source, f.target)
ORDER BY f.target, f.source LIMIT @row_limit::integer;
