-- name: CurrentConfig :one
-- document is null if the hash equals known_hash.
SELECT id, hash, (CASE WHEN hash <> @known_hash THEN document END)::jsonb AS document
FROM weir.config_versions
ORDER BY id DESC
LIMIT 1;

-- name: ConfigWasPublished :one
SELECT EXISTS (SELECT FROM weir.config_versions WHERE hash = @hash);

-- name: InsertConfigVersion :one
INSERT INTO weir.config_versions (hash, document) VALUES (@hash, @document) RETURNING id;
