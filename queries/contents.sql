-- name: AcquireContents :many
SELECT slot::integer, state::text, result::text, wait::interval
FROM weir.acquire_contents(@ids::bigint[], @tokens::uuid[], @digests::text[]);

-- name: SubmitContent :execrows
WITH held AS (
    SELECT l.content, l.token FROM weir.leases l
    WHERE l.target_id = @id::bigint AND l.token = @token::uuid AND l.expires_at > clock_timestamp()
    FOR NO KEY UPDATE
)
UPDATE weir.contents c SET state = 'submitted', expires_at = clock_timestamp() + @ttl::interval
FROM held h WHERE c.digest = h.content AND c.token = h.token AND c.state <> 'scanned';

-- Idempotent: a repeated call succeeds and changes nothing.
-- name: IngestContent :execrows
UPDATE weir.contents c
SET state = 'scanned', expires_at = NULL,
    scanned_at = coalesce(c.scanned_at, clock_timestamp()),
    result = CASE c.state WHEN 'scanned' THEN c.result ELSE nullif(@report::text, '')::json END
WHERE c.digest = @digest::text AND c.token = @token::uuid
  AND (c.state = 'scanned' OR (c.state = 'submitted' AND c.expires_at > clock_timestamp()));

-- name: GetContentHolder :one
SELECT coalesce(max(target_id), 0)::bigint FROM weir.contents WHERE digest = @digest::text AND token = @token::uuid;
