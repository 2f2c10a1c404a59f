-- name: BeginLogin :one
-- Leases a credential for one login attempt, and returns the lease's fence. Returns no
-- row while the credential is leased or in cooldown.
INSERT INTO weir.logins AS l (host, fingerprint, refused, blocked_until)
VALUES (@host, @fingerprint, false, now() + @lease::interval)
ON CONFLICT (host, fingerprint) DO UPDATE SET refused = false, blocked_until = excluded.blocked_until
WHERE l.blocked_until <= now()
RETURNING blocked_until;

-- name: EndLogin :exec
-- Matches nothing if the lease expired and a cooldown or another lease replaced it.
DELETE FROM weir.logins
WHERE host = @host AND fingerprint = @fingerprint AND blocked_until = @fence AND NOT refused;

-- name: StartCredentialCooldown :exec
INSERT INTO weir.logins (host, fingerprint, refused, http_status, blocked_until)
VALUES (@host, @fingerprint, true, @http_status, now() + @cooldown::interval)
ON CONFLICT (host, fingerprint) DO UPDATE
SET refused = true, http_status = excluded.http_status, blocked_until = excluded.blocked_until;

-- name: GetCredentialCooldown :one
-- The remaining time is zero without a cooldown. It uses clock_timestamp() because
-- now() can precede the start of a cooldown that this statement sees.
SELECT greatest(max(blocked_until) - clock_timestamp(), interval '0')::interval AS remaining,
    coalesce(max(http_status), 0)::integer AS http_status
FROM weir.logins
WHERE host = @host AND fingerprint = @fingerprint AND refused;
