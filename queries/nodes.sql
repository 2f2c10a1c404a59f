-- name: RecordNodeHeartbeat :exec
INSERT INTO weir.nodes (id, version) VALUES (@id, @version)
ON CONFLICT (id) DO UPDATE SET version = excluded.version, seen_at = now();

-- name: DeleteNode :exec
DELETE FROM weir.nodes WHERE id = @id;

-- name: DeleteExpiredNodes :exec
DELETE FROM weir.nodes WHERE seen_at <= now() - @node_timeout::interval;

-- name: CountOtherNodes :one
SELECT count(*) FROM weir.nodes WHERE id <> @id;
