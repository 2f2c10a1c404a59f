-- The retry backlog: pages that a pass expected and could not get. A row goes
-- when its last page is admitted, and in no other way while that page is expected.
CREATE TABLE weir.retries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source text NOT NULL,
    query text NOT NULL,
    policy_hash text NOT NULL,
    pass_kind text NOT NULL,
    first_page integer NOT NULL,
    -- Null for a whole query.
    last_page integer,
    -- Progress: the page to ask for next, and the one to end on once that is known.
    next_page integer NOT NULL,
    end_page integer,
    -- The same gap was seen again after work on it began, so it is worked once more.
    again boolean NOT NULL DEFAULT false,
    attempts integer NOT NULL DEFAULT 0,
    -- Why next_page is still missing.
    category text,
    http_status integer,
    -- The latest attempts that did not finish the row, oldest first.
    history jsonb NOT NULL DEFAULT '[]',
    created_at timestamptz NOT NULL DEFAULT now(),
    due_at timestamptz NOT NULL,
    owner text,
    token text,
    expires_at timestamptz,
    CONSTRAINT retries_identity UNIQUE NULLS NOT DISTINCT (source, query, policy_hash, pass_kind, first_page, last_page),
    CONSTRAINT retries_range_is_valid CHECK (first_page >= 1 AND next_page >= first_page AND coalesce(last_page >= first_page, first_page = 1)),
    CONSTRAINT retries_lease_is_whole CHECK (num_nulls(owner, token, expires_at) IN (0, 3))
) WITH (fillfactor = 70);
CREATE INDEX retries_waiting ON weir.retries (source, due_at) WHERE token IS NULL;
CREATE INDEX retries_leased ON weir.retries (source) WHERE token IS NOT NULL;

-- Held is not stored: a row is held for exactly as long as its query and policy are not in force.
CREATE VIEW weir.retry_work AS
SELECT r.id, r.source, r.query, r.pass_kind, r.first_page, r.last_page, r.next_page,
       (CASE WHEN r.token IS NOT NULL THEN 'leased' WHEN q.query IS NULL THEN 'held' ELSE 'pending' END)::text AS status,
       r.attempts, r.category, r.http_status, r.created_at, r.due_at, r.history
FROM weir.retries r
LEFT JOIN weir.source_queries q ON q.source = r.source AND q.query = r.query AND q.policy_hash = r.policy_hash;
