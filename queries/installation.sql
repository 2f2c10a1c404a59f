-- name: LockPublishing :exec
-- Serialises publishers. It comes before any per-source lock.
SELECT id FROM weir.installation FOR NO KEY UPDATE;
