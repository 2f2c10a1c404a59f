-- name: RecordStorageSample :exec
WITH expired AS (DELETE FROM weir.storage_samples WHERE sampled_at < now() - interval '30 days')
INSERT INTO weir.storage_samples (database_size, object_store_size)
SELECT weir.get_database_size(), (SELECT coalesce(sum(r.stored_size), 0) FROM weir.reports r WHERE r.store <> 'postgres')
WHERE NOT EXISTS (SELECT FROM weir.storage_samples s WHERE s.sampled_at > now() - interval '1 day');

-- name: GetStorage :one
SELECT weir.get_database_size()::bigint AS database_size, now()::timestamptz AS measured_at, h.horizon
FROM (SELECT 1) one LEFT JOIN weir.prune_horizon h ON true;

-- name: ListStorageSamples :many
SELECT * FROM weir.storage_samples ORDER BY sampled_at;
