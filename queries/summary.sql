-- name: GetSummary :one
SELECT document, (refresh_at <= now())::boolean AS is_due FROM weir.summary;

-- name: StoreSummary :exec
INSERT INTO weir.summary (refresh_at, document) VALUES (now() + @refresh_delay::interval, @document)
ON CONFLICT (only_row) DO UPDATE SET refresh_at = excluded.refresh_at, document = excluded.document;

-- name: CountFindingsOfPage :many
-- Sums the findings of the current images among the next page_size rows of latest_reports.
-- Each row has the page's last id; a page without such findings has one row with a count of 0.
WITH page AS MATERIALIZED (
    SELECT * FROM weir.latest_reports l WHERE l.target_id > @after_id::bigint ORDER BY l.target_id LIMIT @page_size::integer
), counts AS (
    SELECT p.source, p.scanner, c.position, sum(c.finding_count) AS finding_count
    FROM page p
    CROSS JOIN LATERAL (SELECT x.severity_counts FROM weir.report_indexes x WHERE x.report_id = p.report_id OFFSET 0) i
    CROSS JOIN LATERAL unnest(i.severity_counts) WITH ORDINALITY AS c (finding_count, position)
    WHERE p.lists_findings AND p.scanner IN (SELECT name FROM weir.scanners) AND weir.is_current_target(p.source, p.target)
    GROUP BY 1, 2, 3
)
SELECT last.target_id::bigint AS last_id, coalesce(c.source, '')::text AS source, coalesce(c.scanner, '')::text AS scanner,
       coalesce(c.position - 1, 0)::integer AS severity_rank, coalesce(c.finding_count, 0)::bigint AS finding_count
FROM (SELECT p.target_id FROM page p ORDER BY p.target_id DESC LIMIT 1) last LEFT JOIN counts c ON true;

-- name: QueueExceedsSize :one
SELECT EXISTS (SELECT FROM weir.target_queue OFFSET @row_count::integer);
