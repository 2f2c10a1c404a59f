-- name: Claim :many
SELECT lane::integer, source::text, ids::bigint[], targets::text[], attempts::integer[], last_due_at::timestamptz, last_id::bigint,
       image_platforms::text[], input_sha256s::text[]
FROM weir.claim(@scanner::text, @sources::text[], @owner::text, @lease::interval, @tokens::uuid[], @lane_offset::integer,
                @lanes::integer[], @dues::timestamptz[], @ids::bigint[]);

-- name: Extend :one
SELECT weir.extend(@anchor::boolean, @ids::bigint[], @tokens::uuid[], @lease::interval, @reserve::boolean)::integer[];

-- name: Settle :one
SELECT weir.settle(@anchor::boolean, @ids::bigint[], @tokens::uuid[], @outcomes::text[], @results::text[], @delays::interval[], @delivered_by::text,
                   @reports::text[])::integer[];

-- name: ExpireLeases :one
SELECT weir.expire_leases(@anchor::boolean, @max_rows::integer)::integer;

-- One statement, so that it sees either an anchor's lease or the digests that the anchor produced.
-- Anchors and backfills count only while a node that can process them is live.
-- name: HasOutstandingWork :one
WITH selected AS (
    SELECT s.name FROM weir.sources s WHERE s.running AND (@sources::text[] IS NULL OR s.name = ANY (@sources::text[]))
), live_nodes AS (
    SELECT n.id FROM weir.nodes n WHERE n.seen_at > now() - @node_timeout::interval
), resolvable AS (
    SELECT s.name FROM selected s
    WHERE EXISTS (SELECT FROM live_nodes n WHERE NOT EXISTS (SELECT FROM weir.missing_credentials m WHERE m.node = n.id AND m.source = s.name))
), served AS (
    SELECT o.id FROM weir.open_lanes o
    WHERE (o.kind = 'digest' AND o.scanner = @scanner::text AND o.source IN (SELECT s.name FROM selected s))
       OR (o.kind = 'anchor' AND o.source IN (SELECT s.name FROM resolvable s))
)
SELECT (EXISTS (
    SELECT FROM served l, LATERAL (SELECT FROM weir.ready r WHERE r.lane_id = l.id AND r.due_at <= now() ORDER BY r.due_at LIMIT 1) due
) OR EXISTS (
    SELECT FROM weir.leases h JOIN served l ON l.id = h.lane_id WHERE NOT h.reserved
) OR EXISTS (
    SELECT FROM weir.unresolved_digests u WHERE u.source IN (SELECT s.name FROM resolvable s)
) OR (EXISTS (SELECT FROM live_nodes) AND (
    EXISTS (SELECT FROM weir.scanners c WHERE c.name = @scanner::text AND NOT c.backfilled)
    OR EXISTS (SELECT FROM weir.backfill b WHERE b.after_id < b.last_id)
)))::boolean;

-- name: CountDeferredDigests :many
SELECT c.source::text AS source, c.n::bigint AS row_count FROM weir.counts c
WHERE c.kind = 'digest' AND c.status = 'deferred' AND c.n > 0
  AND c.scanner = @scanner::text AND (@sources::text[] IS NULL OR c.source = ANY (@sources::text[]));

-- name: SelectProbe :one
SELECT id::bigint, source::text, target::text, image_platform::text, rate_limited::boolean
FROM weir.select_probe(@scanner::text, @sources::text[], @failed_ids::bigint[], @preferred_id::bigint, @prefer_scanned::boolean);

-- name: ListRunningSourcesByKind :one
SELECT (array_agg(name ORDER BY name) FILTER (WHERE registry IS NOT NULL))::text[] AS image,
       (array_agg(name ORDER BY name) FILTER (WHERE registry IS NULL))::text[] AS external
FROM weir.sources WHERE running;

-- name: GetLiveLease :one
SELECT coalesce(r.sha256, '')::text AS input_sha256
FROM weir.leases l LEFT JOIN weir.reports r ON r.id = l.input_report_id
WHERE l.target_id = @id::bigint AND l.token = @token::uuid AND NOT l.anchor AND l.expires_at > clock_timestamp();
