-- What the resolver has seen: tags, what they point at, and how each listing went.

-- One row per tag and manifest behind it, for as long as the tag pointed there.
-- When anything about a tag changes, all its rows end and new ones begin. A tag
-- that was skipped whole has one row, with no image. The ledger row of an image
-- has the target repository || '@' || image_digest.
CREATE TABLE weir.tags (
    since timestamptz NOT NULL DEFAULT now(),
    -- Null while the row is current.
    until timestamptz,
    source text COLLATE "C" NOT NULL,
    -- With its registry host, as in an anchor's target: docker.io/library/nginx.
    repository text COLLATE "C" NOT NULL,
    tag text COLLATE "C" NOT NULL,
    -- The index, or the image's own manifest. Empty if the provider did not say.
    digest text COLLATE "C" NOT NULL,
    image_digest text COLLATE "C" NOT NULL,
    image_platform text COLLATE "C" NOT NULL,
    -- Why the image was not queued; null if it was.
    skip text,
    CONSTRAINT tags_without_an_image_are_skipped CHECK (image_digest <> '' OR skip IS NOT NULL)
);
CREATE UNIQUE INDEX tags_current ON weir.tags (repository, source, tag, image_platform, image_digest) WHERE until IS NULL;
CREATE INDEX tags_past ON weir.tags (repository, source, tag) WHERE until IS NOT NULL;
-- The conditions hold for every row. They keep a plan made on an empty table from
-- walking a whole index for a repository alone.
CREATE INDEX tags_by_digest ON weir.tags (digest, repository) WHERE digest IS NOT NULL;
CREATE INDEX tags_by_image ON weir.tags (image_digest, repository) WHERE image_digest IS NOT NULL;

-- The last listing of each anchor. An anchor without a row has not been listed yet.
CREATE TABLE weir.listings (
    anchor_id bigint PRIMARY KEY,
    listed_at timestamptz NOT NULL,
    -- When a listing was last complete; null if none ever was.
    completed_at timestamptz,
    -- When the provider began to say that the repository or tag does not exist.
    missing_since timestamptz,
    -- Null unless the listing failed on a reply.
    http_status integer,
    -- Set when the listing stopped at max_tags, so older tags have no rows.
    cut boolean NOT NULL DEFAULT false,
    complete boolean NOT NULL GENERATED ALWAYS AS (category IS NULL) STORED,
    -- Why the listing failed or is partial.
    category text
) WITH (fillfactor = 70);

-- Changes to the number of current skipped rows in weir.tags. The tick folds them.
CREATE TABLE weir.skip_deltas (
    n bigint NOT NULL,
    folded boolean NOT NULL DEFAULT false,
    source text NOT NULL,
    reason text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0);

-- How many tags and images are skipped now, without a scan of weir.tags.
CREATE VIEW weir.skipped AS
SELECT d.source, d.reason, sum(d.n)::bigint AS n
FROM weir.skip_deltas d
GROUP BY d.source, d.reason
HAVING sum(d.n) <> 0;
