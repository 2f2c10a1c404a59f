-- name: LeaseIndexRequests :many
-- Postpones due requests by 5 to 160 seconds, after which they are dispatched again.
UPDATE weir.index_requests
SET due_at = now() + interval '5 seconds' * (1 << least(dispatch_count, 5)), dispatch_count = dispatch_count + 1
WHERE id = ANY (ARRAY(
    SELECT q.id FROM weir.index_requests q WHERE q.due_at <= now() ORDER BY q.due_at LIMIT @batch_size::integer FOR UPDATE SKIP LOCKED))
RETURNING id;

-- name: GetUnparsedReportHash :one
-- Returns no row if the request is complete, or its report is parsed or deleted.
SELECT r.sha256 FROM weir.index_requests q JOIN weir.reports r ON r.id = q.report_id
WHERE q.id = @request_id AND NOT EXISTS (SELECT FROM weir.report_indexes x WHERE x.report_id = r.id AND x.state <> 'damaged');

-- name: CompleteIndexRequest :exec
SELECT weir.complete_index_request(@request_id);

-- name: StoreReportIndex :exec
-- Stores nothing for a report that was pruned while it was parsed. When a damaged
-- report has been repaired, it requests indexing for the other rows that have it.
WITH stored AS (
    INSERT INTO weir.report_indexes AS x (report_id, state, cause, format, tool_name, tool_version, severity_counts, fixable_counts, package_ids, finding_ids)
    SELECT r.id, @state, @cause, @format, @tool_name, @tool_version, @severity_counts, @fixable_counts, @package_ids, @finding_ids
    FROM weir.reports r WHERE r.id = @report_id FOR KEY SHARE
    ON CONFLICT (report_id) DO UPDATE SET
        indexed_at = now(), state = excluded.state, cause = excluded.cause, format = excluded.format,
        tool_name = excluded.tool_name, tool_version = excluded.tool_version,
        severity_counts = excluded.severity_counts, fixable_counts = excluded.fixable_counts,
        package_ids = excluded.package_ids, finding_ids = excluded.finding_ids
    WHERE x.state = 'damaged' AND excluded.state <> 'damaged'
    RETURNING x.report_id
)
INSERT INTO weir.index_requests (target_id, report_id)
SELECT l.target_id, l.report_id FROM weir.latest_reports l WHERE l.report_id = (SELECT s.report_id FROM stored s) AND NOT l.is_pending;

-- name: LockDictionariesShared :exec
-- Keeps pruning from deleting an entry that this transaction is about to refer to.
SELECT pg_advisory_xact_lock_shared(hashtextextended('weir.dictionary', 0));

-- name: FindPackageIDs :many
SELECT id, hash FROM weir.packages WHERE hash = ANY (@hashes::uuid[]);

-- name: FindFindingIDs :many
SELECT id, hash FROM weir.findings WHERE hash = ANY (@hashes::uuid[]);

-- name: InsertPackages :exec
-- entries is a JSON array in the order of hashes.
INSERT INTO weir.packages (hash, name, version, type, purl)
SELECT n.hash, n.entry ->> 'name', n.entry ->> 'version', n.entry ->> 'type', n.entry ->> 'purl'
FROM (SELECT unnest(@hashes::uuid[]) AS hash, jsonb_array_elements(@entries::jsonb) AS entry) n
ON CONFLICT DO NOTHING;

-- name: InsertFindings :exec
-- The parameters are those of InsertPackages.
INSERT INTO weir.findings (hash, severity, advisory, aliases, search_keys, package, version, type, purl, fixed_version)
SELECT n.hash, (n.entry ->> 'severity')::integer, n.entry ->> 'advisory', ARRAY(SELECT jsonb_array_elements_text(n.entry -> 'aliases')),
       ARRAY(SELECT lower(jsonb_array_elements_text((n.entry -> 'advisory') || (n.entry -> 'aliases')) COLLATE "C")),
       n.entry ->> 'name', n.entry ->> 'version', n.entry ->> 'type', n.entry ->> 'purl', n.entry ->> 'fixed_version'
FROM (SELECT unnest(@hashes::uuid[]) AS hash, jsonb_array_elements(@entries::jsonb) AS entry) n
ON CONFLICT DO NOTHING;
