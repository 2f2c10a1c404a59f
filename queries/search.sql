-- name: ListTargetsInRanges :many
-- The first distinct targets of each range, which excludes its upper bound.
SELECT t.target::text AS target
FROM (SELECT unnest(@lows::text[]) AS low, unnest(@highs::text[]) AS high) k,
LATERAL (
    SELECT DISTINCT q.target FROM weir.target_queue q
    WHERE q.target >= k.low AND q.target < k.high AND (cardinality(@sources::text[]) = 0 OR q.source = ANY (@sources::text[]))
    ORDER BY q.target LIMIT @max_rows::integer
) t;

-- name: ListRepositoriesByBasename :many
-- Repositories whose last path component is in one of the ranges, and whose name
-- contains infix. An anchor's component includes its tag or digest.
SELECT DISTINCT r.repository::text AS repository
FROM (SELECT unnest(@lows::text[]) AS low, unnest(@highs::text[]) AS high) k,
LATERAL (
    (SELECT rtrim(weir.repository_key(t.target), '@') AS repository FROM weir.target_queue t
     WHERE t.kind = 'anchor' AND split_part(t.target, '/', -1) >= k.low AND split_part(t.target, '/', -1) < k.high
       AND (cardinality(@sources::text[]) = 0 OR t.source = ANY (@sources::text[]))
     ORDER BY split_part(t.target, '/', -1) LIMIT @max_rows::integer)
    UNION ALL
    (SELECT p.repository FROM weir.pins p
     WHERE split_part(p.repository, '/', -1) >= k.low AND split_part(p.repository, '/', -1) < k.high
       AND (cardinality(@sources::text[]) = 0 OR p.source = ANY (@sources::text[]))
     ORDER BY split_part(p.repository, '/', -1) LIMIT @max_rows::integer)
) r
WHERE strpos(r.repository, @infix::text) > 0;

-- name: ListTagsInRange :many
-- The first tags from low to high, with their images. image_digest is empty for a past tag.
SELECT t.tag::text AS tag, t.image_digest::text AS image_digest
FROM weir.sources s,
LATERAL (
    (SELECT c.tag, c.image_digest FROM weir.tags c
     WHERE c.repository = @repository::text AND c.source = s.name COLLATE "C" AND c.tag >= @low::text AND c.tag < @high::text AND c.until IS NULL
       AND c.tag <= coalesce((
           SELECT DISTINCT e.tag FROM weir.tags e
           WHERE e.repository = @repository::text AND e.source = s.name COLLATE "C" AND e.tag >= @low::text AND e.tag < @high::text AND e.until IS NULL
           ORDER BY e.tag OFFSET @max_rows::integer LIMIT 1), @high::text))
    UNION ALL
    (SELECT DISTINCT p.tag, '' FROM weir.tags p
     WHERE p.repository = @repository::text AND p.source = s.name COLLATE "C" AND p.tag >= @low::text AND p.tag < @high::text AND p.until IS NOT NULL
     ORDER BY p.tag LIMIT @max_rows::integer)
) t
WHERE s.registry IS NOT NULL AND (cardinality(@sources::text[]) = 0 OR s.name = ANY (@sources::text[]));

-- name: ListDigestsInRange :many
-- The image and index digests from low to high, each with one of its images.
SELECT d.repository::text AS repository, d.digest::text AS digest, d.image_digest::text AS image_digest FROM (
    (SELECT t.repository, t.image_digest AS digest, t.image_digest FROM weir.tags t
     WHERE t.image_digest >= @low::text AND t.image_digest < @high::text AND (cardinality(@sources::text[]) = 0 OR t.source = ANY (@sources::text[]))
     ORDER BY t.image_digest LIMIT @max_rows::integer)
    UNION ALL
    (SELECT t.repository, t.digest, t.image_digest FROM weir.tags t
     WHERE t.digest >= @low::text AND t.digest < @high::text AND (cardinality(@sources::text[]) = 0 OR t.source = ANY (@sources::text[]))
     ORDER BY t.digest LIMIT @max_rows::integer)
    UNION ALL
    (SELECT i.repository, i.image_digest, i.image_digest FROM weir.digest_images i
     WHERE i.image_digest >= @low::text AND i.image_digest < @high::text AND (cardinality(@sources::text[]) = 0 OR i.source = ANY (@sources::text[]))
     ORDER BY i.image_digest LIMIT @max_rows::integer)
    UNION ALL
    (SELECT p.repository, p.digest, p.digest FROM weir.pins p
     WHERE p.digest || '' >= @low::text AND p.digest || '' < @high::text AND (cardinality(@sources::text[]) = 0 OR p.source = ANY (@sources::text[]))
     ORDER BY p.digest || '' LIMIT @max_rows::integer)
) d;
