-- The rows whose target is one of the names, or a digest of a repository among them.
-- name: FindTargetIDs :many
SELECT DISTINCT t.id FROM unnest(@names::text[]) n (name), LATERAL (
    SELECT e.id FROM weir.target_queue e WHERE e.target = n.name
    UNION ALL
    SELECT d.id FROM weir.target_queue d WHERE d.target >= n.name || '@' AND d.target < n.name || 'A'
    UNION ALL
    -- The name of an index also selects its images.
    SELECT m.id FROM (
        SELECT i.source, i.image_digest FROM weir.digest_images i
        WHERE i.repository = split_part(n.name, '@', 1) AND i.digest = split_part(n.name, '@', 2) AND strpos(n.name, '@') > 0
        UNION
        SELECT g.source, g.image_digest FROM weir.tags g
        WHERE g.digest = split_part(n.name, '@', 2) AND g.repository = split_part(n.name, '@', 1) AND strpos(n.name, '@') > 0
    ) c, LATERAL (
        SELECT q.id FROM weir.target_queue q WHERE q.target = split_part(n.name, '@', 1) || '@' || c.image_digest AND q.source = c.source OFFSET 0
    ) m
    OFFSET 0
) t
ORDER BY t.id;

-- name: ListTargets :many
SELECT t.* FROM weir.targets t
WHERE t.id > @cursor::bigint
  AND (@ids::bigint[] IS NULL OR t.id = ANY (@ids::bigint[]))
  AND (@source::text = '' OR t.source = @source::text)
  AND (@kind::text = '' OR t.kind = @kind::text)
  AND (@status::text IN ('', t.status) OR (@status::text = 'backlog' AND t.status IN ('pending', 'deferred')))
  -- Redundant, but lets the planner start from weir.leases.
  AND (@status::text <> 'leased' OR t.lease_expires_at IS NOT NULL)
  AND (@owner::text = '' OR t.lease_owner = @owner::text)
  AND (@query::text = '' OR t.query = @query::text)
  AND (@scanner::text = '' OR t.scanner = @scanner::text)
ORDER BY t.id
LIMIT @max_rows::integer;

-- name: ListTargetsBackward :many
SELECT t.* FROM weir.targets t
WHERE t.id < @cursor::bigint
  AND (@ids::bigint[] IS NULL OR t.id = ANY (@ids::bigint[]))
  AND (@source::text = '' OR t.source = @source::text)
  AND (@kind::text = '' OR t.kind = @kind::text)
  AND (@status::text IN ('', t.status) OR (@status::text = 'backlog' AND t.status IN ('pending', 'deferred')))
  -- Redundant, but lets the planner start from weir.leases.
  AND (@status::text <> 'leased' OR t.lease_expires_at IS NOT NULL)
  AND (@owner::text = '' OR t.lease_owner = @owner::text)
  AND (@query::text = '' OR t.query = @query::text)
  AND (@scanner::text = '' OR t.scanner = @scanner::text)
ORDER BY t.id DESC
LIMIT @max_rows::integer;

-- name: ListRescanCandidates :many
SELECT status::text, retired::boolean, superseded::boolean, ids::bigint[]
FROM weir.list_rescan_candidates(
    @after_id::bigint, @last_id::bigint, @ids::bigint[],
    @kind::text, @statuses::text[], @source::text, @query::text, @scanner::text, @settled_by::timestamptz);
