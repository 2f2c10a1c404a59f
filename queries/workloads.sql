-- name: LockWorkloads :exec
-- Clusters share images, so concurrent syncs could lock the same queue rows in different orders.
SELECT pg_advisory_xact_lock(hashtextextended('weir.workloads', 0)), set_config('plan_cache_mode', 'force_custom_plan', true),
       set_config('work_mem', '64MB', true), set_config('jit', 'off', true);

-- name: LocateDigests :many
-- For each repository and digest, in order: a source that knows the digest there, whether
-- its provider returned not_found, and any other repository in which a current tag refers to it.
SELECT coalesce(known.source, '')::text AS known_source,
       EXISTS (SELECT FROM weir.target_queue a, LATERAL (SELECT * FROM weir.listings x WHERE x.anchor_id = a.id OFFSET 0) l
               WHERE a.target = n.repository || '@' || n.digest AND a.kind || '' = 'anchor' AND l.category = 'not_found' OFFSET 0) AS is_missing,
       coalesce(other.source, '')::text AS other_source, coalesce(other.repository, '')::text AS other_repository
FROM (SELECT generate_subscripts(@repositories::text[], 1) AS ordinal, unnest(@repositories::text[]) AS repository, unnest(@digests::text[]) AS digest) n
LEFT JOIN LATERAL (
    SELECT k.source FROM (
        SELECT t.source FROM weir.tags t WHERE t.digest = n.digest AND t.repository = n.repository
        UNION ALL
        SELECT t.source FROM weir.tags t WHERE t.image_digest = n.digest AND t.repository = n.repository
        UNION ALL
        SELECT i.source FROM weir.digest_images i WHERE i.repository = n.repository AND i.digest = n.digest OFFSET 0
    ) k WHERE k.source = ANY (@sources::text[]) AND NOT weir.is_excluded(k.source, n.repository) LIMIT 1) known ON true
LEFT JOIN LATERAL (
    SELECT k.source, k.repository FROM (
        SELECT t.source, t.repository, t.until FROM weir.tags t WHERE t.digest = n.digest
        UNION ALL
        SELECT t.source, t.repository, t.until FROM weir.tags t WHERE t.image_digest = n.digest OFFSET 0
    ) k WHERE k.until IS NULL AND k.source = ANY (@sources::text[]) AND NOT weir.is_excluded(k.source, k.repository) LIMIT 1) other ON true
ORDER BY n.ordinal;

-- name: RecordClusterSync :exec
INSERT INTO weir.clusters (name, synced_at, overdue_at) VALUES (@name, clock_timestamp(), clock_timestamp() + @overdue_after::interval)
ON CONFLICT (name) DO UPDATE SET synced_at = excluded.synced_at, overdue_at = excluded.overdue_at;

-- name: ReplaceClusterImages :exec
-- An unchanged row is not written.
WITH synced AS MATERIALIZED (
    SELECT unnest(@targets::text[]) AS target, unnest(@sources::text[]) AS source, unnest(@repositories::text[]) AS repository,
           unnest(@tags::text[]) AS tag, unnest(@digests::text[]) AS digest, unnest(@problems::text[]) AS problem
), deleted AS (
    DELETE FROM weir.cluster_images c WHERE c.cluster = @cluster::text AND c.target NOT IN (SELECT s.target FROM synced s)
)
INSERT INTO weir.cluster_images (cluster, target, source, repository, tag, digest, problem)
SELECT @cluster::text, s.target, s.source, s.repository, s.tag, s.digest, s.problem FROM synced s
WHERE (s.target, s.source, s.problem) NOT IN (SELECT c.target, c.source, c.problem FROM weir.cluster_images c WHERE c.cluster = @cluster::text)
ON CONFLICT (cluster, target) DO UPDATE SET source = excluded.source, problem = excluded.problem;

-- name: ReplaceWorkloads :exec
-- An unchanged row is not written. A full join cannot be planned as a nested loop.
WITH changed AS MATERIALIZED (
    SELECT w.id, s.target, s.namespace, s.kind, s.name, s.image
    FROM (SELECT unnest(@targets::text[]) AS target, unnest(@namespaces::text[]) AS namespace, unnest(@kinds::text[]) AS kind,
                 unnest(@names::text[]) AS name, unnest(@images::text[]) AS image) s
    FULL JOIN (SELECT * FROM weir.workloads x WHERE x.cluster = @cluster::text) w
           ON (w.target, w.namespace, w.kind, w.name, w.image) = (s.target, s.namespace, s.kind, s.name, s.image)
    WHERE w.id IS NULL OR s.target IS NULL
), deleted AS (
    DELETE FROM weir.workloads d WHERE d.id = ANY (ARRAY(SELECT c.id FROM changed c WHERE c.id IS NOT NULL))
)
INSERT INTO weir.workloads (cluster, target, namespace, kind, name, image)
SELECT @cluster::text, c.target, c.namespace, c.kind, c.name, c.image FROM changed c WHERE c.id IS NULL
ORDER BY c.namespace COLLATE "C", c.kind COLLATE "C", c.name COLLATE "C", c.image COLLATE "C";

-- name: PinClusterDigests :exec
SELECT weir.pin_digests(@source::text, 'cluster:' || @cluster::text, 'infinity', NULL, @priority::integer, @targets::text[]);

-- name: EndUndeployedPins :exec
UPDATE weir.pins p SET until = now()
WHERE p.holder = 'cluster:' || @cluster::text AND p.holder <> 'manual' AND p.until = 'infinity'
  AND (p.source, p.repository, p.digest) NOT IN (SELECT c.source, c.repository, c.digest FROM weir.cluster_images c WHERE c.cluster = @cluster::text);

-- name: RestoreDeployedRevisits :exec
-- weir.revisit postpones a superseded row by up to a day. That ends when this transaction pins its image.
UPDATE weir.revisits v SET settled_at = r.settled_at
FROM (
    SELECT t.id, weir.settled_at(t.id, t.status, t.updated_at) AS settled_at
    FROM weir.pinned_images p,
    LATERAL (SELECT * FROM weir.target_queue q WHERE q.target = p.repository || '@' || p.image_digest AND q.source = p.source OFFSET 0) t
    WHERE p.holder = 'cluster:' || @cluster::text AND p.holder <> 'manual' AND p.since = now() AND t.kind = 'digest' AND t.status IN ('done', 'failed')
    OFFSET 0
) r
WHERE v.target_id = r.id AND v.settled_at > r.settled_at;

-- name: DeleteCluster :exec
WITH deleted AS (DELETE FROM weir.workloads w WHERE w.cluster = @name::text)
DELETE FROM weir.clusters c WHERE c.name = @name::text;

-- name: ListClusterNames :many
SELECT name FROM weir.clusters ORDER BY name;

-- name: ListClusters :many
SELECT c.name, c.synced_at, c.overdue_at, (c.overdue_at <= now())::boolean AS overdue, i.image_count, i.unscannable_count
FROM weir.clusters c,
LATERAL (SELECT count(*) AS image_count, count(*) FILTER (WHERE x.source = '') AS unscannable_count FROM weir.cluster_images x WHERE x.cluster = c.name) i
WHERE @name::text IN ('', c.name) ORDER BY c.name;

-- name: ListWorkloads :many
-- Only one of the two branches runs.
SELECT w.id, w.cluster, w.namespace, w.kind, w.name, w.image, w.target, i.source, i.digest, i.problem
FROM (
    (SELECT * FROM weir.workloads x
     WHERE NOT @backward::boolean AND x.id > @cursor::bigint AND @cluster::text IN ('', x.cluster) AND @namespace::text IN ('', x.namespace)
     ORDER BY x.id LIMIT @row_limit::integer)
    UNION ALL
    (SELECT * FROM weir.workloads x
     WHERE @backward::boolean AND x.id < @cursor::bigint AND @cluster::text IN ('', x.cluster) AND @namespace::text IN ('', x.namespace)
     ORDER BY x.id DESC LIMIT @row_limit::integer)
) w
JOIN weir.cluster_images i ON (i.cluster, i.target) = (w.cluster, w.target)
ORDER BY abs(w.id - @cursor::bigint);

-- name: ListDeployedRepositories :many
SELECT DISTINCT c.repository FROM weir.cluster_images c WHERE @cluster::text IN ('', c.cluster) AND c.source <> '';

-- name: ListUnscannableWorkloads :many
SELECT c.target, c.repository, c.tag, c.digest, c.problem, w.cluster, w.namespace, w.kind, w.name
FROM weir.cluster_images c, LATERAL (SELECT * FROM weir.workloads x WHERE (x.cluster, x.target) = (c.cluster, c.target) OFFSET 0) w
WHERE @cluster::text IN ('', c.cluster) AND c.source = '' ORDER BY c.target;

-- name: ListDeployedWorkloads :many
-- The workloads of the repositories, once per platform image and once per tag.
SELECT d.source, d.repository, d.version::text AS version, w.cluster, w.namespace, w.kind, w.name
FROM (
    SELECT i.cluster, i.target, i.source, i.repository, i.image_digest AS version FROM weir.deployed_images i WHERE i.repository = ANY (@repositories::text[])
    UNION ALL
    SELECT c.cluster, c.target, c.source, c.repository, c.tag FROM weir.cluster_images c WHERE c.repository = ANY (@repositories::text[]) AND c.digest = ''
) d, LATERAL (SELECT * FROM weir.workloads x WHERE (x.cluster, x.target) = (d.cluster, d.target) OFFSET 0) w
WHERE @cluster::text IN ('', d.cluster);

-- name: EnableNestedLoops :exec
-- Reverts the part of PreferHashJoins that would make ListDeployedWorkloads read all of weir.tags.
SELECT set_config('enable_nestloop', 'on', true), set_config('enable_hashjoin', 'off', true);

-- name: ListOverdueClusters :many
SELECT name, synced_at FROM weir.clusters WHERE overdue_at <= now() ORDER BY name;

-- name: EnqueueDeployedTags :exec
SELECT weir.enqueue_deployed_tags(@source::text, @priority::integer, @targets::text[]);

-- name: EndUndeployedTags :exec
SELECT weir.end_undeployed_tags();
