-- The health check for repositories that cannot be listed reads only these rows.
CREATE INDEX listings_failed ON weir.listings (anchor_id) WHERE category NOT IN ('not_found', 'invalid_name');

-- The latest totals whose cost grows with the queue. A periodic job computes them
-- for the metrics and the dashboard. The row is derived data, and may be deleted.
CREATE TABLE weir.summary (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT summary_has_one_row CHECK (only_row),
    -- The earliest time of the next computation.
    refresh_at timestamptz NOT NULL,
    document json NOT NULL
);
