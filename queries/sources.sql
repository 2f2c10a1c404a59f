-- name: LockSource :one
SELECT * FROM weir.sources WHERE name = @name FOR NO KEY UPDATE;

-- name: LockAllSources :exec
SELECT name FROM weir.sources ORDER BY name COLLATE "C" FOR NO KEY UPDATE;

-- name: PublishSource :exec
-- Does not change paused, which the operator sets and the config file does not.
INSERT INTO weir.sources AS s (
    name, driver, platform, registry, configured, enabled, query_policy_hash,
    max_attempts, scan_backoff_min, scan_backoff_max, retry_backoff_min, retry_backoff_max,
    max_per_hour, refresh_interval, rescan_interval
) VALUES (
    @name, @driver, @platform, nullif(@registry::text, ''), true, @enabled, @query_policy_hash,
    @max_attempts, @scan_backoff_min, @scan_backoff_max, @retry_backoff_min, @retry_backoff_max,
    nullif(@max_per_hour::integer, 0), nullif(@refresh_interval::interval, '0'), nullif(@rescan_interval::interval, '0')
)
ON CONFLICT (name) DO UPDATE SET
    driver = excluded.driver,
    platform = excluded.platform,
    registry = excluded.registry,
    configured = true,
    enabled = excluded.enabled,
    query_policy_hash = excluded.query_policy_hash,
    max_attempts = excluded.max_attempts,
    scan_backoff_min = excluded.scan_backoff_min,
    scan_backoff_max = excluded.scan_backoff_max,
    retry_backoff_min = excluded.retry_backoff_min,
    retry_backoff_max = excluded.retry_backoff_max,
    max_per_hour = excluded.max_per_hour,
    refresh_interval = excluded.refresh_interval,
    rescan_interval = excluded.rescan_interval,
    revisits_filled = s.revisits_filled
        AND (s.refresh_interval IS NOT NULL OR excluded.refresh_interval IS NULL)
        AND (s.rescan_interval IS NOT NULL OR excluded.rescan_interval IS NULL);

-- name: UnconfigureSource :exec
UPDATE weir.sources SET configured = false, enabled = false, query_policy_hash = @query_policy_hash WHERE name = @name;

-- name: CreateSourceLanes :exec
-- The lanes of default priority, so that ordinary admissions never race to create one.
INSERT INTO weir.lanes (source, platform, kind, scanner, query, priority)
SELECT w.source, w.platform, w.kind, w.scanner, w.query, 0
FROM (
    SELECT s.name AS source, s.platform, 'digest' AS kind, c.name AS scanner, NULL::text AS query
    FROM weir.sources s CROSS JOIN weir.scanners c WHERE s.configured
    UNION ALL
    SELECT s.name, s.platform, 'anchor', '', NULL FROM weir.sources s WHERE s.configured AND s.registry IS NOT NULL
    UNION ALL
    SELECT s.name, s.platform, 'anchor', '', q.query
    FROM weir.sources s JOIN weir.source_queries q ON q.source = s.name WHERE s.registry IS NOT NULL
    -- A conflict would consume a lane id.
    EXCEPT
    SELECT l.source, l.platform, l.kind, l.scanner, l.query FROM weir.lanes l WHERE l.priority = 0
) w
ORDER BY w.kind, w.scanner, w.source, w.query
ON CONFLICT DO NOTHING;

-- name: SetPaused :exec
UPDATE weir.sources SET paused = @paused WHERE name = @name;

-- name: GetSourceState :one
SELECT s.paused, s.running, (s.configured AND s.enabled)::boolean AS enabled, weir.discovery_is_busy(s.name)::boolean AS busy,
       (SELECT count(*) FROM weir.leases h JOIN weir.lanes l ON l.id = h.lane_id WHERE l.source = s.name) AS leased
FROM weir.sources s WHERE s.name = @name;
