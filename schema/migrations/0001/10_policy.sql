-- Canonical policy: the published configuration, which every node and command obeys.

-- One row, which tells this installation from any other.
CREATE TABLE weir.installation (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX installation_has_one_row ON weir.installation ((true));
INSERT INTO weir.installation DEFAULT VALUES;

-- The highest id is in force. The tables below repeat the parts of it that SQL needs.
CREATE TABLE weir.config_versions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash text NOT NULL,
    document jsonb NOT NULL,
    published_at timestamptz NOT NULL DEFAULT now()
);

-- A source that leaves the configuration keeps its row, with configured = false.
-- FOR NO KEY UPDATE on a row is the per-source lock: publishing, pause, resume,
-- the start of a pass or retry, and a policy apply all take it.
CREATE TABLE weir.sources (
    name text PRIMARY KEY,
    driver text NOT NULL,
    platform text NOT NULL,
    -- The registry host whose references this source serves; null for an external source.
    registry text,
    configured boolean NOT NULL,
    -- True when both configuration layers enable the source.
    enabled boolean NOT NULL,
    paused boolean NOT NULL DEFAULT false,
    running boolean NOT NULL GENERATED ALWAYS AS (configured AND enabled AND NOT paused) STORED,
    -- Covers the platform and the set of exact queries. Hold manifests name it.
    query_policy_hash text NOT NULL,
    max_attempts integer NOT NULL,
    scan_backoff_min interval NOT NULL,
    scan_backoff_max interval NOT NULL,
    retry_backoff_min interval NOT NULL,
    retry_backoff_max interval NOT NULL,
    -- Null means unlimited or off.
    max_per_hour integer,
    refresh_interval interval,
    rescan_interval interval,
    -- Publishing clears this when it turns an interval on; the tick sets it on starting
    -- the backfill that gives rows settled earlier their place in weir.revisits.
    revisits_filled boolean NOT NULL DEFAULT true
);

-- The queries in force. A retired query has no row.
CREATE TABLE weir.source_queries (
    source text NOT NULL REFERENCES weir.sources,
    query text NOT NULL,
    position integer NOT NULL,
    -- Covers only what changes this query's results.
    policy_hash text NOT NULL,
    PRIMARY KEY (source, query)
);

-- The scanners in force.
CREATE TABLE weir.scanners (
    name text PRIMARY KEY,
    -- False until the tick has started the backfill that gives earlier digests a row for it.
    backfilled boolean NOT NULL DEFAULT false
);

-- Each running `weir serve` refreshes its row.
CREATE TABLE weir.nodes (
    id text PRIMARY KEY,
    version text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    seen_at timestamptz NOT NULL DEFAULT now()
);
