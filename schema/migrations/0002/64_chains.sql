-- Chains: a scanner that reads another scanner's report of the same image.

-- The scanners that have settings. Claims read this table, so it is separate from
-- weir.scanners, which the start of a backfill locks.
CREATE TABLE weir.scanner_settings (
    name text PRIMARY KEY,
    input text,
    -- Null selects the source's interval, and 0 means off.
    rescan_interval interval
);

-- The report that a chained scanner was given.
ALTER TABLE weir.leases ADD COLUMN input_report_id bigint;
ALTER TABLE weir.contents ADD COLUMN input_report_id bigint;
ALTER TABLE weir.results ADD COLUMN input_report_id bigint;
CREATE INDEX results_by_input ON weir.results (input_report_id) WHERE input_report_id IS NOT NULL;

-- A chained scanner pulls no image, so scan.max_per_hour does not apply to it.
CREATE OR REPLACE VIEW weir.open_lanes AS
SELECT l.id, l.source, l.kind, l.scanner, l.query, l.priority, (CASE WHEN c.input IS NULL THEN s.max_per_hour END)::integer AS max_per_hour,
       (CASE l.kind WHEN 'anchor' THEN s.refresh_interval ELSE nullif(coalesce(c.rescan_interval, s.rescan_interval), '0') END)::interval AS revisit_interval,
       c.input
FROM weir.lanes l
JOIN weir.sources s ON s.name = l.source
LEFT JOIN weir.scanner_settings c ON c.name = l.scanner
WHERE s.running
  AND (l.query IS NULL
       OR (s.platform = l.platform AND EXISTS (SELECT FROM weir.source_queries q WHERE q.source = l.source AND q.query = l.query)));

CREATE OR REPLACE VIEW weir.targets AS
SELECT t.id, t.source, t.platform, t.kind, t.scanner, t.target, t.query,
       (CASE WHEN l.target_id IS NULL THEN t.status ELSE 'leased' END)::text AS status,
       (t.attempts + (l.target_id IS NOT NULL)::integer)::integer AS attempts,
       t.priority, t.due_at, t.created_at, t.updated_at,
       l.owner AS lease_owner, l.expires_at AS lease_expires_at, l.reserved,
       coalesce((SELECT (SELECT r.sha256 FROM weir.reports r WHERE r.id = x.report_id) FROM weir.latest_reports x WHERE x.target_id = t.id), '')::text AS latest_report_sha256
FROM weir.target_queue t
LEFT JOIN weir.leases l ON l.target_id = t.id;
