-- name: GetStatusClock :one
SELECT now()::timestamptz;

-- name: ListLiveNodes :many
SELECT id, version, started_at, seen_at FROM weir.nodes WHERE seen_at > now() - @node_timeout::interval ORDER BY started_at, id;

-- name: ListSourceStates :many
SELECT name, driver, platform, configured, enabled, paused FROM weir.sources ORDER BY name COLLATE "C";
