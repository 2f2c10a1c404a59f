-- Names in a repository listing that cannot be a repository. name is printable text.
-- A row is deleted when a pass reads the whole listing without finding the name.
CREATE TABLE weir.invalid_names (
    source text NOT NULL,
    query text NOT NULL,
    name text NOT NULL,
    seen_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (source, query, name)
);

-- The provider's cursor for next_page, with which an interrupted listing resumes.
ALTER TABLE weir.retries ADD COLUMN next_cursor text NOT NULL DEFAULT '';

-- The fingerprint of a source's settings and accounts that a node reported last.
CREATE TABLE weir.source_fingerprints (
    source text PRIMARY KEY,
    fingerprint text NOT NULL
);

DROP FUNCTION IF EXISTS weir.turn_due_at(text, interval);
DROP FUNCTION IF EXISTS weir.due_pass(text, interval);
DROP FUNCTION IF EXISTS weir.discovery_due(text[], interval[]);
DROP FUNCTION IF EXISTS weir.settle_lapsed_discovery(text);
DROP FUNCTION IF EXISTS weir.abandon_pass(text, text, text, text, integer, integer, boolean);
