package main

import "fmt"

// registryConfig is for scenarios without a node, so that its URL receives no request.
const registryConfig = `
sources:
  bench: {driver: registry, url: "https://registry.example.com", queries: ["*/*"]}
`

const imagesPerRepository = 200

// insertListings stores completed listings of %[1]d repositories with %[2]d tags each, two platforms per tag.
const insertListings = `
INSERT INTO weir.query_states (source, query, policy_hash, incomplete, deep_at, listed_at)
SELECT source, query, policy_hash, false, now(), now() FROM weir.source_queries;
WITH anchors AS (
    INSERT INTO weir.target_queue (source, platform, kind, scanner, target, query, priority, lane_id, status)
    SELECT s.name, s.platform, 'anchor', '', s.registry || '/team/app' || r, '*/*', 0, weir.lane(s.name, s.platform, 'anchor', '', '*/*', 0), 'done'
    FROM weir.sources s, generate_series(1, %[1]d) r WHERE s.name = 'bench'
    RETURNING id, source, target
), listed AS (
    INSERT INTO weir.listings (anchor_id, listed_at, completed_at) SELECT id, now(), now() FROM anchors
)
INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform)
SELECT a.source, a.target, 'v' || t, 'sha256:' || encode(sha256(concat_ws(' ', a.id, t)::bytea), 'hex'),
       'sha256:' || encode(sha256(concat_ws(' ', a.id, t, p)::bytea), 'hex'), p
FROM anchors a, generate_series(1, %[2]d) t, unnest('{linux/amd64,linux/arm64}'::text[]) p`

const admitTaggedImages = `
SELECT sum(a.added) FROM (
    SELECT array_agg(repository || '@' || image_digest ORDER BY image_digest) AS targets, array_agg(image_platform ORDER BY image_digest) AS platforms
    FROM weir.tags GROUP BY repository
) r, weir.admit('bench', NULL, 'digest', '*/*', 0, r.targets, p_image_platforms => r.platforms) a`

// seedImages gives the source of registryConfig about imageCount tagged images with pending
// rows, as the resolver would, and returns the exact number.
func (d *db) seedImages(imageCount int) int {
	must(d.pool.Exec(d.ctx, fmt.Sprintf(insertListings, max(imageCount/imagesPerRepository, 1), imagesPerRepository/2)))
	imageCount = d.queryInt(admitTaggedImages)
	d.vacuumAndCheckpoint()
	return imageCount
}

// newScannedDB returns a database with about imageCount tagged images, each scanned once, and their exact number.
func (b *bench) newScannedDB(imageCount int) (*db, int) {
	d := b.newDB(registryConfig)
	imageCount = d.seedImages(imageCount)
	d.measureDrainRate(d.client, imageCount, 2000)
	d.vacuumAndCheckpoint()
	return d, imageCount
}
