-- What runs where, as of each cluster's last sync.

CREATE TABLE weir.clusters (
    synced_at timestamptz NOT NULL,
    -- When the cluster becomes a sync_overdue gap.
    overdue_at timestamptz NOT NULL,
    name text COLLATE "C" PRIMARY KEY
);

-- The distinct images of a cluster. The holder 'cluster:NAME' pins each digest that has a source.
CREATE TABLE weir.cluster_images (
    cluster text COLLATE "C" NOT NULL REFERENCES weir.clusters ON DELETE CASCADE,
    -- repository@digest, repository:tag, or the text of an invalid reference.
    target text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    repository text COLLATE "C" NOT NULL,
    tag text COLLATE "C" NOT NULL,
    digest text COLLATE "C" NOT NULL,
    -- Why no scanner can get the image.
    problem text NOT NULL,
    PRIMARY KEY (cluster, target),
    CONSTRAINT cluster_images_have_a_source_or_a_problem CHECK ((source = '') = (problem <> ''))
);
CREATE INDEX cluster_images_by_repository ON weir.cluster_images (repository);

-- One row per owner of pods and image. The owner is empty for a list of references.
CREATE TABLE weir.workloads (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster text COLLATE "C" NOT NULL,
    target text COLLATE "C" NOT NULL,
    namespace text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    -- As the pod's spec names it.
    image text COLLATE "C" NOT NULL
);
CREATE INDEX workloads_by_target ON weir.workloads (cluster, target);

-- The platform images of each cluster image that has a source. A digest with unknown
-- content is its own image, and a tag has the images that it points at now.
CREATE VIEW weir.deployed_images AS
SELECT c.cluster, c.target, c.source, c.repository, coalesce(i.image_digest, c.digest)::text AS image_digest
FROM weir.cluster_images c
LEFT JOIN weir.digest_images i ON (i.repository, i.source, i.digest) = (c.repository, c.source, c.digest)
WHERE c.source <> '' AND c.digest <> ''
UNION ALL
SELECT c.cluster, c.target, c.source, c.repository, t.image_digest
FROM weir.cluster_images c
JOIN weir.tags t ON (t.repository, t.source, t.tag) = (c.repository, c.source, c.tag) AND t.until IS NULL
WHERE c.digest = '' AND t.image_digest <> '';

-- True for a tag anchor that only a workload keeps from being temporary.
ALTER TABLE weir.pushed_tags ADD COLUMN is_deployed boolean NOT NULL DEFAULT false;
CREATE INDEX pushed_tags_deployed ON weir.pushed_tags (anchor_id) WHERE is_deployed;
