-- name: GetReport :one
SELECT id, sha256, size, store, blob_key::text AS blob_key FROM weir.reports WHERE sha256 = @sha256;

-- name: RetainReport :one
-- Postpones the collection of an intact report that has been uploaded again.
UPDATE weir.reports SET collect_at = now() + @grace_period::interval
WHERE sha256 = @sha256 AND damaged_at IS NULL
RETURNING id, sha256, size, store, blob_key::text AS blob_key;

-- name: BeginBlobUpload :one
INSERT INTO weir.orphan_blobs (blob_key, store, delete_at)
VALUES (gen_random_uuid(), @store, now() + @grace_period::interval)
RETURNING blob_key::text;

-- name: CommitReportUpload :one
-- Assigns the uploaded blob to the report, unless another upload has stored it intact.
-- The blob that is not used stays or becomes an orphan.
WITH previous AS (
    SELECT p.blob_key, p.store FROM weir.reports p WHERE p.sha256 = @sha256 AND p.damaged_at IS NOT NULL FOR NO KEY UPDATE
), stored AS (
    INSERT INTO weir.reports AS r (sha256, size, stored_size, store, blob_key, collect_at)
    VALUES (@sha256, @size, @stored_size, @store, (@blob_key::text)::uuid, now() + @grace_period::interval)
    ON CONFLICT (sha256) DO UPDATE SET
        collect_at = excluded.collect_at,
        damaged_at = NULL,
        stored_size = CASE WHEN r.damaged_at IS NULL THEN r.stored_size ELSE excluded.stored_size END,
        store = CASE WHEN r.damaged_at IS NULL THEN r.store ELSE excluded.store END,
        blob_key = CASE WHEN r.damaged_at IS NULL THEN r.blob_key ELSE excluded.blob_key END
    WHERE (SELECT count(*) FROM previous) >= 0 -- reads previous before this statement updates the row
    RETURNING r.id, r.sha256, r.size, r.store, r.blob_key
), adopted AS (
    DELETE FROM weir.orphan_blobs o USING stored s WHERE o.blob_key = s.blob_key
), replaced AS (
    INSERT INTO weir.orphan_blobs (blob_key, store, delete_at) SELECT p.blob_key, p.store, now() FROM previous p
)
SELECT id, sha256, size, store, blob_key::text AS blob_key FROM stored;

-- name: AdvanceChainsOfReport :exec
SELECT weir.advance_chains(ARRAY(SELECT r.target_id FROM weir.results r WHERE r.report_id = @report_id::bigint));

-- name: SetReportDamaged :execrows
UPDATE weir.reports SET damaged_at = CASE WHEN @is_damaged::boolean THEN now() END
WHERE id = @id AND blob_key = (@blob_key::text)::uuid AND (damaged_at IS NULL) = @is_damaged::boolean;

-- name: LockReportsToCollect :many
SELECT id FROM weir.reports WHERE collect_at <= now() ORDER BY collect_at LIMIT @batch_size::integer FOR UPDATE SKIP LOCKED;

-- name: CollectReports :exec
-- Runs after LockReportsToCollect, so its snapshot has every result that refers to them.
WITH deleted AS (
    DELETE FROM weir.reports r
    WHERE r.id = ANY (@ids::bigint[]) AND NOT EXISTS (SELECT FROM weir.results x WHERE x.report_id = r.id)
      AND NOT EXISTS (SELECT FROM weir.results x WHERE x.input_report_id = r.id)
      AND NOT EXISTS (SELECT FROM weir.leases l WHERE r.id IN (l.report_id, l.input_report_id))
    RETURNING r.id, r.blob_key, r.store
), orphaned AS (
    INSERT INTO weir.orphan_blobs (blob_key, store, delete_at) SELECT blob_key, store, now() FROM deleted
)
UPDATE weir.reports r SET collect_at = NULL WHERE r.id = ANY (@ids::bigint[]) AND r.id NOT IN (SELECT id FROM deleted);

-- name: LeaseOrphanBlobs :many
-- Postpones them, so that an unavailable store does not block the blobs of another.
UPDATE weir.orphan_blobs SET delete_at = now() + interval '1 hour'
WHERE blob_key IN (
    SELECT o.blob_key FROM weir.orphan_blobs o WHERE o.delete_at <= now() ORDER BY o.delete_at LIMIT @batch_size::integer FOR UPDATE SKIP LOCKED)
RETURNING blob_key::text AS blob_key, store;

-- name: DeleteOrphanBlob :exec
DELETE FROM weir.orphan_blobs WHERE blob_key = (@blob_key::text)::uuid;

-- name: GetReportStoreSettings :one
-- The newest published settings of a store, which may no longer be configured.
SELECT (document -> 'reports')::jsonb FROM weir.config_versions WHERE document -> 'reports' ->> 'store' = @store::text ORDER BY id DESC LIMIT 1;

-- name: IsReportInScope :one
-- Whether a result of the scanners and sources refers to the report. An empty array matches all.
SELECT EXISTS (
    SELECT FROM weir.results r JOIN weir.target_queue t ON t.id = r.target_id
    WHERE r.report_id = @report_id::bigint
      AND (coalesce(cardinality(@scanners::text[]), 0) = 0 OR t.scanner = ANY (@scanners::text[]))
      AND (coalesce(cardinality(@sources::text[]), 0) = 0 OR t.source = ANY (@sources::text[])));

-- name: ListImageScans :many
-- Each scanner's last done result, at as_of or now, for the images that a reference named then.
-- The reference is an external target, or a repository with a tag or a digest.
WITH cutoff AS (
    SELECT coalesce(nullif(@as_of::timestamptz, '0001-01-01Z'), now()) AS at
), images AS (
    SELECT t.source, t.repository || '@' || t.image_digest AS target FROM weir.tags t, cutoff c
    WHERE t.repository = @repository::text AND t.tag = @tag::text AND t.until IS NULL AND t.since <= c.at
    UNION
    SELECT t.source, t.repository || '@' || t.image_digest FROM weir.tags t, cutoff c
    WHERE t.repository = @repository::text AND t.tag = @tag::text AND t.until > c.at AND t.since <= c.at
    UNION
    SELECT t.source, t.repository || '@' || t.image_digest FROM weir.tags t
    WHERE t.digest = @digest::text AND t.repository = @repository::text AND t.digest <> ''
    UNION
    SELECT i.source, i.repository || '@' || i.image_digest FROM weir.digest_images i
    WHERE i.repository = @repository::text AND i.digest = @digest::text
    UNION
    SELECT t.source, t.target FROM weir.target_queue t WHERE t.target IN (@reference::text, @repository::text || '@' || @digest::text)
)
SELECT DISTINCT ON (t.target, t.source, t.scanner)
       t.target, t.source, t.scanner, (weir.get_image_platforms(ARRAY[t.target]))[1]::text AS image_platform,
       coalesce(r.scanned_at, r.finished_at)::timestamptz AS scanned_at, coalesce(r.result::text, '')::text AS result,
       coalesce(r.delivered_by, '')::text AS delivered_by,
       coalesce(p.sha256, '')::text AS sha256, coalesce(p.size, 0)::bigint AS size
FROM images i
CROSS JOIN cutoff c
JOIN weir.target_queue t ON t.target = i.target AND t.source = i.source AND t.kind = 'digest'
JOIN LATERAL (
    SELECT * FROM weir.results x WHERE x.target_id = t.id AND x.outcome = 'done' AND x.finished_at <= c.at
    ORDER BY x.finished_at DESC LIMIT 1) r ON true
LEFT JOIN weir.reports p ON p.id = r.report_id
ORDER BY t.target, t.source, t.scanner, r.finished_at DESC;

-- name: IsReportDamaged :one
SELECT EXISTS (SELECT FROM weir.reports WHERE id = @id AND damaged_at IS NOT NULL);
