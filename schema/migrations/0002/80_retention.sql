-- At most one row, written by the first prune. History is complete from horizon
-- onward: every result, report, tag and pin that was current then or later exists.
CREATE TABLE weir.prune_horizon (
    is_singleton boolean PRIMARY KEY DEFAULT true CHECK (is_singleton),
    -- Advances before anything is deleted, and never moves back.
    horizon timestamptz NOT NULL,
    -- The horizon of the last prune that ran to its end.
    completed_horizon timestamptz,
    -- The packages deleted since report_indexes_by_package was last rebuilt.
    deleted_package_count bigint NOT NULL DEFAULT 0
);

-- Tells a prune whether a dictionary entry is still in use.
CREATE INDEX first_seen_findings_by_finding ON weir.first_seen_findings USING gin (finding_ids) WITH (gin_pending_list_limit = 1024);

-- One sample per day for the last 30 days, from which the growth is computed.
CREATE TABLE weir.storage_samples (
    sampled_at timestamptz PRIMARY KEY DEFAULT now(),
    database_size bigint NOT NULL,
    object_store_size bigint NOT NULL
);
