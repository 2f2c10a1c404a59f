-- Works on a database that has not been migrated.
-- name: ConfigVersionsExist :one
SELECT (to_regclass('weir.config_versions') IS NOT NULL)::boolean;
