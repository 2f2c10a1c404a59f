-- name: PublishScanners :exec
WITH dropped AS (
    DELETE FROM weir.scanners WHERE name <> ALL (@names::text[])
)
INSERT INTO weir.scanners (name, backfilled)
SELECT unnest(@names::text[]), @backfilled::boolean
ON CONFLICT DO NOTHING;

-- name: PublishScannerSettings :exec
-- A change requests a backfill, which applies it to existing rows. A negative interval selects the source's.
WITH published AS (
    SELECT p.name, nullif(p.input, '') AS input, CASE WHEN p.rescan_interval >= '0' THEN p.rescan_interval END AS rescan_interval
    FROM (SELECT unnest(@names::text[]) AS name, unnest(@inputs::text[]) AS input, unnest(@rescan_intervals::interval[]) AS rescan_interval) p
), deleted AS (
    DELETE FROM weir.scanner_settings WHERE name NOT IN (SELECT p.name FROM published p) RETURNING name
), changed AS (
    INSERT INTO weir.scanner_settings AS c (name, input, rescan_interval) SELECT p.name, p.input, p.rescan_interval FROM published p
    ON CONFLICT (name) DO UPDATE SET input = excluded.input, rescan_interval = excluded.rescan_interval
    WHERE (c.input, c.rescan_interval) IS DISTINCT FROM (excluded.input, excluded.rescan_interval)
    RETURNING c.name
)
UPDATE weir.scanners s SET backfilled = false
WHERE NOT @is_first_version::boolean AND (s.name IN (SELECT d.name FROM deleted d) OR s.name IN (SELECT x.name FROM changed x));

-- name: ListClaimableScanners :many
SELECT name FROM weir.scanners ORDER BY name;
