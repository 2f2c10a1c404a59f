-- name: RecordWorkerHeartbeat :exec
-- Asynchronous commit: a heartbeat that a crash loses is soon repeated.
INSERT INTO weir.workers (scanner, owner, sources)
SELECT @scanner::text, @owner::text, @sources::text[] FROM set_config('synchronous_commit', 'off', true)
ON CONFLICT (scanner, owner) DO UPDATE SET sources = excluded.sources, asked_at = excluded.asked_at;

-- name: ListWorkers :many
SELECT coalesce(h.scanner, w.scanner)::text AS scanner, coalesce(h.owner, w.owner)::text AS owner, w.sources, h.scanning::text[] AS scanning,
       coalesce(h.leases, 0)::bigint AS leases, coalesce(h.reserved, 0)::bigint AS reserved,
       coalesce(h.oldest_claim, w.asked_at)::timestamptz AS oldest_claim, greatest(h.newest_claim, w.asked_at)::timestamptz AS asked_at
FROM weir.lease_holders(@max_leases::integer) h
FULL JOIN weir.workers w ON w.scanner = h.scanner AND w.owner = h.owner
WHERE h.leases > 0 OR w.asked_at > now() - @worker_timeout::interval
ORDER BY 1, 2;

-- name: PruneWorkers :exec
DELETE FROM weir.workers w
WHERE w.asked_at < now() - @worker_timeout::interval AND NOT EXISTS (SELECT FROM weir.leases l WHERE l.owner = w.owner);
