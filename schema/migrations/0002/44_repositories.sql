-- A regular expression that matches every reference to a repository in the source's
-- exclude_repositories. Null if that list is empty.
ALTER TABLE weir.sources ADD COLUMN exclude_pattern text;

CREATE OR REPLACE VIEW weir.enqueue_sources AS
SELECT s.name, s.driver, coalesce(s.registry, '')::text AS registry, s.enabled, s.paused,
       ARRAY(SELECT q.query FROM weir.source_queries q WHERE q.source = s.name)::text[] AS queries,
       coalesce(s.exclude_pattern, '')::text AS exclude_pattern
FROM weir.sources s WHERE s.configured;

-- The excluded repositories that a listing or the queue has named, for counting only:
-- weir.sources.exclude_pattern decides what is excluded.
CREATE TABLE weir.excluded_repositories (
    repository text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    PRIMARY KEY (repository, source)
);

-- Repositories that their query's last whole listing lacked. One that the provider also
-- denies is deleted: see weir.is_anchor_ended.
CREATE TABLE weir.unlisted_repositories (
    repository text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    PRIMARY KEY (repository, source)
);

DROP FUNCTION IF EXISTS weir.get_listing_state(bigint, uuid);
