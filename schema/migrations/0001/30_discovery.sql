-- Passes and the rotation that orders them. The package comment of
-- internal/discovery draws the states.
--
-- A pass lease and a retry lease are both an owner, a token and an expiry. The
-- owner is empty from dispatch until a worker begins, which only one can do.

-- One row per source: its cursor and its pass lease.
CREATE TABLE weir.rotations (
    source text PRIMARY KEY,
    -- The next query, and the position to go on from should it be retired.
    next_query text,
    next_position integer NOT NULL DEFAULT 0,
    -- When the last pass in turn completed.
    rested_since timestamptz,
    owner text,
    token text,
    expires_at timestamptz,
    -- What the lease is for, and its pass once that has begun.
    query text,
    requested boolean,
    pass_id bigint,
    CONSTRAINT rotations_lease_is_whole CHECK (num_nulls(owner, token, expires_at, query, requested) IN (0, 5))
) WITH (fillfactor = 30);

-- What is known of a query under one policy. A row with another policy's hash
-- counts for nothing, and the next pass replaces it.
CREATE TABLE weir.query_states (
    source text NOT NULL,
    query text NOT NULL,
    policy_hash text NOT NULL,
    -- Set before a pass's first request, and cleared when a pass completes.
    incomplete boolean NOT NULL,
    -- When the last deep pass that completed began.
    deep_at timestamptz,
    -- When the query was last read without a gap.
    listed_at timestamptz,
    -- Why its latest pass failed or left a gap; null if it did neither.
    category text,
    http_status integer,
    -- Failed passes in a row, and when the rotation may try again.
    failures integer NOT NULL DEFAULT 0,
    backoff_until timestamptz,
    PRIMARY KEY (source, query)
) WITH (fillfactor = 50);

-- Every query in force, with its state if it has one under the policy in force.
CREATE VIEW weir.current_queries AS
SELECT q.source, q.query, q.position, q.policy_hash,
       s.incomplete, s.deep_at, s.listed_at, s.category, s.http_status, s.failures, s.backoff_until
FROM weir.source_queries q
LEFT JOIN weir.query_states s ON s.source = q.source AND s.query = q.query AND s.policy_hash = q.policy_hash;

-- Passes asked for out of turn. A row goes when the pass that took it completes or fails.
CREATE TABLE weir.pass_requests (
    source text NOT NULL,
    query text NOT NULL,
    deep boolean NOT NULL,
    requested_at timestamptz NOT NULL DEFAULT now(),
    pass_id bigint,
    PRIMARY KEY (source, query)
);

CREATE TABLE weir.passes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source text NOT NULL,
    query text NOT NULL,
    kind text NOT NULL,
    outcome text NOT NULL DEFAULT 'running',
    -- Pages admitted, the anchors that they added, and requests sent.
    pages integer NOT NULL DEFAULT 0,
    added bigint NOT NULL DEFAULT 0,
    requests integer NOT NULL DEFAULT 0,
    requested boolean NOT NULL,
    category text,
    http_status integer,
    started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    finished_at timestamptz,
    CONSTRAINT passes_kind_is_known CHECK (kind IN ('ordinary', 'deep')),
    CONSTRAINT passes_outcome_is_known CHECK (outcome IN ('running', 'completed', 'completed_with_retries', 'failed')),
    CONSTRAINT passes_finish_with_an_outcome CHECK ((outcome = 'running') = (finished_at IS NULL))
) WITH (fillfactor = 90);
CREATE INDEX passes_by_query ON weir.passes (source, query, id);
