-- Digests that were named explicitly. They stay in coverage and rescans when no tag
-- points at them. Targets of an external source have no pins.

-- One row per digest, holder and period. A pin is active while until > now().
-- Ended rows are the history, as in weir.tags.
CREATE TABLE weir.pins (
    since timestamptz NOT NULL DEFAULT now(),
    until timestamptz NOT NULL DEFAULT 'infinity',
    source text COLLATE "C" NOT NULL,
    -- With its registry host, as in weir.tags.
    repository text COLLATE "C" NOT NULL,
    -- An image manifest or an index.
    digest text COLLATE "C" NOT NULL,
    -- 'manual' for weir enqueue. Any other holder ends its own pins.
    holder text COLLATE "C" NOT NULL,
    PRIMARY KEY (repository, source, digest, holder, until)
);
CREATE INDEX pins_by_holder ON weir.pins (holder, until) WHERE holder <> 'manual';

-- The content of a pinned digest: one row with image_digest = digest for an image
-- manifest, or one row per entry of an index. A digest without rows is unverified.
CREATE TABLE weir.digest_images (
    source text COLLATE "C" NOT NULL,
    repository text COLLATE "C" NOT NULL,
    digest text COLLATE "C" NOT NULL,
    image_digest text COLLATE "C" NOT NULL,
    image_platform text COLLATE "C" NOT NULL,
    -- As weir.tags.skip. Null when image_digest = digest: no filter applies to a named image.
    skip text,
    PRIMARY KEY (repository, source, digest, image_platform, image_digest)
);
CREATE INDEX digest_images_by_image ON weir.digest_images (image_digest, repository) WHERE image_digest IS NOT NULL;

-- The images of each active pin, once per holder. An unverified digest is its own image.
CREATE VIEW weir.pinned_images AS
SELECT p.source, p.repository, p.digest, p.holder, p.since,
       coalesce(i.image_digest, p.digest)::text AS image_digest, coalesce(i.image_platform, '')::text AS image_platform,
       i.skip, (i.digest IS NOT NULL)::boolean AS verified
FROM weir.pins p
LEFT JOIN weir.digest_images i ON (i.repository, i.source, i.digest) = (p.repository, p.source, p.digest)
WHERE p.until > now();

-- The images that a tag or a pin refers to now, once per tag and holder. tag is empty
-- for a pin. Each branch has an index on repository and on (image_digest, repository).
CREATE VIEW weir.current_images AS
SELECT t.source, t.repository, t.tag, t.digest, t.image_digest, t.image_platform
FROM weir.tags t WHERE t.until IS NULL AND t.skip IS NULL
UNION ALL
SELECT i.source, i.repository, '' COLLATE "C", i.digest, i.image_digest, i.image_platform
FROM weir.digest_images i JOIN weir.pins p ON (p.repository, p.source, p.digest) = (i.repository, i.source, i.digest)
WHERE p.until > now() AND i.skip IS NULL
UNION ALL
SELECT p.source, p.repository, '' COLLATE "C", p.digest, p.digest, '' COLLATE "C"
FROM weir.pins p
WHERE p.until > now()
  AND NOT EXISTS (SELECT FROM weir.digest_images i WHERE (i.repository, i.source, i.digest) = (p.repository, p.source, p.digest));

-- The resolver records a tag in the transaction that admits its image, so a digest
-- row that predates every such record was enqueued manually.
INSERT INTO weir.pins (since, source, repository, digest, holder)
SELECT d.created_at, d.source, d.repository, d.digest, 'manual'
FROM (
    SELECT t.source, split_part(t.target, '@', 1) AS repository, split_part(t.target, '@', 2) AS digest, min(t.created_at) AS created_at
    FROM weir.target_queue t JOIN weir.sources s ON s.name = t.source AND s.registry IS NOT NULL
    WHERE t.kind = 'digest' AND t.target LIKE '%@%'
    GROUP BY t.source, t.target
) d
WHERE NOT EXISTS (
    SELECT FROM weir.tags g
    WHERE (g.image_digest, g.repository, g.source) = (d.digest, d.repository, d.source) AND g.skip IS NULL AND g.since <= d.created_at);
