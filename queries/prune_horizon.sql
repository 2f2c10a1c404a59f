-- name: FindPruneHorizonAfter :many
-- Returns the horizon if history at as_of has been pruned.
SELECT horizon FROM weir.prune_horizon WHERE horizon > @as_of::timestamptz;

-- name: GetHorizonForAge :one
SELECT (now() - @age::interval)::timestamptz;

-- name: IsPruneDue :one
SELECT NOT EXISTS (SELECT FROM weir.prune_horizon WHERE completed_horizon > now() - @max_age::interval);

-- name: AdvancePruneHorizon :exec
INSERT INTO weir.prune_horizon AS p (horizon) VALUES (@horizon)
ON CONFLICT (is_singleton) DO UPDATE SET horizon = greatest(p.horizon, excluded.horizon);

-- name: CompletePrune :exec
UPDATE weir.prune_horizon SET completed_horizon = greatest(completed_horizon, @horizon::timestamptz);

-- name: AddDeletedPackages :exec
UPDATE weir.prune_horizon SET deleted_package_count = deleted_package_count + @package_count::bigint;

-- name: ClaimPackageReindex :one
-- Once the deleted packages outnumber the remaining ones, resets their count and returns it to one caller.
-- A REINDEX can outlive its client, and would deadlock with another.
WITH due AS (
    SELECT deleted_package_count FROM weir.prune_horizon
    WHERE deleted_package_count > (SELECT count(*) FROM weir.packages) AND NOT EXISTS (
        SELECT FROM pg_catalog.pg_stat_progress_create_index p WHERE p.datname = current_database() AND p.relid = 'weir.report_indexes'::regclass)
    FOR UPDATE
)
UPDATE weir.prune_horizon SET deleted_package_count = 0 FROM due RETURNING due.deleted_package_count;
