DROP FUNCTION IF EXISTS weir.admit(text, text, text, text, integer, text[]);

-- True if a push, gate or workload set the priority. weir.requeue then resets it to 0.
ALTER TABLE weir.target_queue ADD COLUMN has_temporary_priority boolean NOT NULL DEFAULT false;

-- Digests that were pinned while no node was running. A node drains this table and
-- admits their anchors, so an installation without a node has no anchor that cannot run.
CREATE TABLE weir.unresolved_digests (
    priority integer NOT NULL,
    has_temporary_priority boolean NOT NULL DEFAULT false,
    source text NOT NULL,
    target text COLLATE "C" NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

INSERT INTO weir.unresolved_digests (priority, source, target) SELECT 0, p.source, p.repository || '@' || p.digest FROM weir.pins p;

-- What a client reads to choose the source of a reference. weir.grant_enqueue exposes it.
CREATE VIEW weir.enqueue_sources AS
SELECT s.name, s.driver, coalesce(s.registry, '')::text AS registry, s.enabled, s.paused,
       ARRAY(SELECT q.query FROM weir.source_queries q WHERE q.source = s.name)::text[] AS queries
FROM weir.sources s WHERE s.configured;
