-- Stores the fingerprint. If it replaces a different one, or @changed is true, the
-- source's waiting retries and failed passes become due.
-- name: RecordSourceFingerprint :exec
WITH change AS (
    SELECT FROM weir.source_fingerprints f WHERE f.source = @source::text AND (f.fingerprint <> @fingerprint::text OR @changed::boolean)
), stored AS (
    INSERT INTO weir.source_fingerprints (source, fingerprint) VALUES (@source::text, @fingerprint::text)
    ON CONFLICT (source) DO UPDATE SET fingerprint = excluded.fingerprint
), due AS (
    UPDATE weir.retries SET due_at = now() WHERE id IN (
        SELECT r.id FROM weir.retries r
        WHERE r.source = @source::text AND r.token IS NULL AND r.due_at > now() AND EXISTS (SELECT FROM change) FOR UPDATE SKIP LOCKED)
)
UPDATE weir.query_states q SET backoff_until = NULL
WHERE q.source = @source::text AND q.backoff_until IS NOT NULL AND EXISTS (SELECT FROM change);
