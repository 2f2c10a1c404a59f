-- name: CreateCredential :one
INSERT INTO weir.credentials (kind, hash, name, role, expires_at, token_id, scanners, sources)
VALUES (@kind, @hash, @name, @role, now() + nullif(@lifetime::interval, '0'), nullif(@token_id::bigint, 0),
        coalesce(@scanners::text[], '{}'), coalesce(@sources::text[], '{}'))
ON CONFLICT (name) WHERE kind = 'token' AND revoked_at IS NULL DO NOTHING
RETURNING id, name, role, created_at, expires_at, revoked_at, last_used_at, scanners, sources;

-- name: ListTokens :many
SELECT id, name, role, created_at, expires_at, revoked_at, last_used_at, scanners, sources
FROM weir.credentials WHERE kind = 'token' ORDER BY id;

-- name: RevokeToken :one
-- A name can be used again once it is revoked, so it selects its latest token.
UPDATE weir.credentials SET revoked_at = coalesce(revoked_at, now())
WHERE id = (
    SELECT max(c.id) FROM weir.credentials c
    WHERE c.kind = 'token' AND (c.id::text = @id_or_name::text OR c.name = @id_or_name::text OR c.hash = @hash::bytea)
)
RETURNING id, name, role, created_at, expires_at, revoked_at, last_used_at, scanners, sources;

-- name: FindCredential :one
SELECT id, name, role, scanners, sources,
       coalesce(token_id, CASE kind WHEN 'token' THEN id END, 0)::bigint AS token_id,
       coalesce(last_used_at < now() - interval '1 minute', true)::boolean AS idle
FROM weir.live_credentials WHERE hash = @hash AND kind = @kind;

-- name: TouchCredential :exec
UPDATE weir.credentials SET last_used_at = now()
WHERE id = @id AND (last_used_at IS NULL OR last_used_at < now() - interval '1 minute');

-- name: ListLiveCredentialIDs :many
SELECT id FROM weir.live_credentials WHERE id = ANY (@ids::bigint[]);

-- name: OpenSessionWithLink :exec
UPDATE weir.credentials SET kind = 'session', hash = @session_hash, expires_at = now() + @lifetime::interval
WHERE weir.credentials.hash = @link_hash AND kind = 'link' AND id IN (SELECT l.id FROM weir.live_credentials l WHERE l.hash = @link_hash);

-- name: OpenSessionWithToken :execrows
INSERT INTO weir.credentials (kind, hash, name, role, token_id, expires_at)
SELECT 'session', @session_hash, t.name, t.role, t.id, least(t.expires_at, now() + @lifetime::interval)
FROM weir.live_credentials t WHERE t.id = @token_id AND t.kind = 'token';

-- name: DeleteSession :exec
DELETE FROM weir.credentials WHERE hash = @hash AND kind = 'session';

-- name: DeleteLogins :execrows
DELETE FROM weir.credentials WHERE kind <> 'token' AND (NOT @only_expired::boolean OR expires_at <= now());

-- name: HasTargetOutsideScope :one
-- An empty array of names means no limit.
SELECT EXISTS (
    SELECT FROM weir.target_queue t
    WHERE t.id = ANY (@ids::bigint[])
      AND ((cardinality(@scanners::text[]) > 0 AND t.scanner <> ALL (@scanners::text[]))
        OR (cardinality(@sources::text[]) > 0 AND t.source <> ALL (@sources::text[]))));
