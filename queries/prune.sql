-- Each statement examines one batch after a cursor, so its duration does not depend on
-- the size of the table, and returns no row after the last batch.

-- name: PruneResults :one
WITH batch AS MATERIALIZED (
    SELECT r.ctid::tid AS row_id, r.target_id, r.finished_at,
           r.finished_at < @horizon::timestamptz AND weir.is_result_prunable(r, @horizon::timestamptz) AS is_prunable
    FROM weir.results r
    WHERE (r.target_id, r.finished_at) > (@after_target_id::bigint, @after_finished_at::timestamptz)
    ORDER BY r.target_id, r.finished_at FETCH FIRST 2000 ROWS WITH TIES
), deleted AS (
    DELETE FROM weir.results WHERE NOT @dry_run::boolean AND ctid = ANY (ARRAY(SELECT b.row_id FROM batch b WHERE b.is_prunable))
)
SELECT l.target_id, l.finished_at, (SELECT count(*) FROM batch b WHERE b.is_prunable) AS row_count
FROM batch l ORDER BY l.target_id DESC, l.finished_at DESC LIMIT 1;

-- name: PruneTags :one
-- A batch never splits a tag, because weir.list_known_images treats a tag's rows as a whole
-- index. A tombstone pin keeps weir.is_superseded true for each digest that has a queue row.
WITH batch AS MATERIALIZED (
    SELECT t.ctid::tid AS row_id, t.repository, t.source, t.tag, t.until < @horizon::timestamptz AS is_prunable
    FROM weir.tags t
    WHERE t.until IS NOT NULL AND (t.repository, t.source, t.tag) > (@after_repository::text, @after_source::text, @after_tag::text)
    ORDER BY t.repository, t.source, t.tag FETCH FIRST 2000 ROWS WITH TIES
), deleted AS (
    DELETE FROM weir.tags WHERE NOT @dry_run::boolean AND ctid = ANY (ARRAY(SELECT b.row_id FROM batch b WHERE b.is_prunable))
    RETURNING repository, source, digest, image_digest
), tombstones AS (
    INSERT INTO weir.pins (repository, source, digest, holder, since, until)
    SELECT d.repository, d.source, d.digest, 'pruned', 'epoch', 'epoch'
    FROM (SELECT x.repository, x.source, x.digest FROM deleted x UNION SELECT y.repository, y.source, y.image_digest FROM deleted y) d
    WHERE EXISTS (SELECT FROM weir.target_queue q WHERE q.target = d.repository || '@' || d.digest AND q.source = d.source OFFSET 0)
    ORDER BY 1, 2, 3
    ON CONFLICT DO NOTHING
)
SELECT l.repository, l.source, l.tag, (SELECT count(*) FROM batch b WHERE b.is_prunable) AS row_count
FROM batch l ORDER BY l.repository DESC, l.source DESC, l.tag DESC LIMIT 1;

-- name: PrunePins :one
-- Replaces a digest's ended pins with one tombstone, as PruneTags does.
WITH batch AS MATERIALIZED (
    SELECT p.ctid::tid AS row_id, p.repository, p.source, p.digest, p.until < @horizon::timestamptz AND p.holder <> 'pruned' AS is_prunable
    FROM weir.pins p
    WHERE (p.repository, p.source, p.digest) > (@after_repository::text, @after_source::text, @after_digest::text)
    ORDER BY p.repository, p.source, p.digest FETCH FIRST 2000 ROWS WITH TIES
), deleted AS (
    DELETE FROM weir.pins WHERE NOT @dry_run::boolean AND ctid = ANY (ARRAY(SELECT b.row_id FROM batch b WHERE b.is_prunable))
    RETURNING repository, source, digest
), tombstones AS (
    INSERT INTO weir.pins (repository, source, digest, holder, since, until)
    SELECT d.repository, d.source, d.digest, 'pruned', 'epoch', 'epoch' FROM deleted d ORDER BY 1, 2, 3
    ON CONFLICT DO NOTHING
)
SELECT l.repository, l.source, l.digest, (SELECT count(*) FROM batch b WHERE b.is_prunable) AS row_count
FROM batch l ORDER BY l.repository DESC, l.source DESC, l.digest DESC LIMIT 1;

-- name: ExpireReports :one
-- Makes the reports that no surviving result needs due for CollectReports. collect_at minus
-- the grace period is the time of the last upload, which a live claim may yet acknowledge.
WITH batch AS MATERIALIZED (
    SELECT r.id, r.stored_size, r.collect_at FROM weir.reports r WHERE r.id > @after_id::bigint ORDER BY r.id LIMIT 500
), unused AS MATERIALIZED (
    SELECT b.id, b.stored_size, b.collect_at FROM batch b
    WHERE coalesce(b.collect_at - @grace_period::interval, '-infinity')
              < least(@horizon::timestamptz, (SELECT min(l.claimed_at) FROM weir.leases l WHERE NOT l.anchor))
      AND NOT EXISTS (
          SELECT FROM weir.results x
          WHERE x.report_id = b.id AND NOT (x.finished_at < @horizon::timestamptz AND weir.is_result_prunable(x, @horizon::timestamptz)) OFFSET 0)
      AND NOT EXISTS (
          SELECT FROM weir.results x
          WHERE x.input_report_id = b.id AND NOT (x.finished_at < @horizon::timestamptz AND weir.is_result_prunable(x, @horizon::timestamptz)) OFFSET 0)
), expired AS (
    UPDATE weir.reports r SET collect_at = now() FROM unused u
    WHERE NOT @dry_run::boolean AND r.id = u.id AND r.collect_at IS NOT DISTINCT FROM u.collect_at
)
SELECT l.id, (SELECT count(*) FROM unused) AS row_count, (SELECT coalesce(sum(u.stored_size), 0) FROM unused u)::bigint AS byte_count
FROM batch l ORDER BY l.id DESC LIMIT 1;

-- name: FindUnusedPackages :one
WITH batch AS MATERIALIZED (SELECT p.id FROM weir.packages p WHERE p.id > @after_id::integer ORDER BY p.id LIMIT 500)
SELECT l.id, ARRAY(SELECT b.id FROM batch b WHERE weir.is_package_unused(b.id))::integer[] AS unused_ids
FROM (SELECT m.id FROM batch m ORDER BY m.id DESC LIMIT 1) l;

-- name: FindUnusedFindings :one
WITH batch AS MATERIALIZED (SELECT f.id FROM weir.findings f WHERE f.id > @after_id::integer ORDER BY f.id LIMIT 500)
SELECT l.id, ARRAY(SELECT b.id FROM batch b WHERE weir.is_finding_unused(b.id))::integer[] AS unused_ids
FROM (SELECT m.id FROM batch m ORDER BY m.id DESC LIMIT 1) l;

-- name: LockDictionaryExclusively :exec
-- An indexer holds this lock shared from its lookup of ids until it commits them.
SELECT pg_advisory_xact_lock(hashtextextended('weir.dictionary', 0));

-- name: DeleteUnusedPackages :execrows
DELETE FROM weir.packages p WHERE p.id = ANY (@ids::integer[]) AND weir.is_package_unused(p.id);

-- name: DeleteUnusedFindings :execrows
DELETE FROM weir.findings f WHERE f.id = ANY (@ids::integer[]) AND weir.is_finding_unused(f.id);

-- name: PruneListingHistory :one
WITH batch AS MATERIALIZED (
    SELECT h.ctid::tid AS row_id, h.anchor_id, h.until FROM weir.listing_history h
    WHERE (h.anchor_id, h.until) > (@after_anchor_id::bigint, @after_until::timestamptz)
    ORDER BY h.anchor_id, h.until FETCH FIRST 2000 ROWS WITH TIES
), deleted AS (
    DELETE FROM weir.listing_history WHERE ctid = ANY (ARRAY(SELECT b.row_id FROM batch b WHERE b.until < @horizon::timestamptz))
)
SELECT l.anchor_id, l.until FROM batch l ORDER BY l.anchor_id DESC, l.until DESC LIMIT 1;

-- name: PruneQueryStateHistory :execrows
-- Needs no cursor: a query adds about one row an hour at most.
DELETE FROM weir.query_state_history WHERE ctid = ANY (ARRAY(
    SELECT h.ctid FROM weir.query_state_history h WHERE h.until < @horizon::timestamptz LIMIT 2000));
