-- The ledger and the narrow tables around it. The package comment of
-- internal/queue draws the states.

-- A lane is a line of waiting rows that are served first come, first served.
-- Claims choose lanes, so they never step over a row that they may not take.
CREATE TABLE weir.lanes (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source text NOT NULL,
    platform text NOT NULL,
    kind text NOT NULL,
    scanner text NOT NULL,
    -- Set for attributed anchors only: retiring a query does not stop its digests.
    query text,
    priority integer NOT NULL,
    CONSTRAINT lanes_identity UNIQUE NULLS NOT DISTINCT (kind, scanner, source, platform, priority, query),
    CONSTRAINT lanes_anchor_has_no_scanner CHECK (kind IN ('anchor', 'digest') AND (kind = 'anchor') = (scanner = '')),
    CONSTRAINT lanes_priority_is_bounded CHECK (priority BETWEEN -100 AND 100)
);

-- The lanes that may be served now.
CREATE VIEW weir.open_lanes AS
SELECT l.id, l.source, l.kind, l.scanner, l.query, l.priority, s.max_per_hour,
       (CASE l.kind WHEN 'anchor' THEN s.refresh_interval ELSE s.rescan_interval END)::interval AS revisit_interval
FROM weir.lanes l
JOIN weir.sources s ON s.name = l.source
WHERE s.running
  AND (l.query IS NULL
       OR (s.platform = l.platform AND EXISTS (SELECT FROM weir.source_queries q WHERE q.source = l.source AND q.query = l.query)));

-- Rows are never deleted. Only the identity is indexed, and pages are left more
-- than half empty, so that settling a whole page of rows at once stays HOT.
CREATE TABLE weir.target_queue (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    due_at timestamptz NOT NULL DEFAULT now(),
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now(),
    lane_id integer NOT NULL,
    priority integer NOT NULL,
    -- Attempts spent since the row was admitted or last queued again.
    attempts integer NOT NULL DEFAULT 0,
    -- A claim leaves this alone; weir.targets shows the row as leased.
    status text NOT NULL DEFAULT 'pending',
    source text COLLATE "C" NOT NULL,
    platform text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    -- Empty for an anchor.
    scanner text COLLATE "C" NOT NULL,
    target text COLLATE "C" NOT NULL,
    query text,
    -- Work that began before this time does not satisfy the row.
    stale_before timestamptz,
    -- The audit event that made the row cold.
    hold_event_id bigint,
    CONSTRAINT target_queue_identity UNIQUE (target, source, platform, kind, scanner),
    CONSTRAINT target_queue_is_cold_exactly_with_an_event CHECK (
        CASE WHEN hold_event_id IS NULL THEN status = ANY ('{pending,deferred,done,failed}') ELSE status = 'cold' END)
) WITH (fillfactor = 45);

-- Exactly the pending and deferred rows that nobody holds. The key repeats the
-- ledger's lane_id, due_at and id.
CREATE TABLE weir.ready (
    due_at timestamptz NOT NULL,
    target_id bigint NOT NULL,
    lane_id integer NOT NULL,
    PRIMARY KEY (lane_id, due_at, target_id)
) WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0);

-- Exactly the rows being worked. A row here is one of four fences: a queue lease
-- (a digest, unexpired), a resolver lease (an anchor, unexpired), a result
-- reservation (reserved, unexpired) or a current claim (lapsed, not yet settled).
CREATE TABLE weir.leases (
    target_id bigint PRIMARY KEY,
    claimed_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    token uuid NOT NULL,
    lane_id integer NOT NULL,
    anchor boolean NOT NULL,
    reserved boolean NOT NULL DEFAULT false,
    owner text NOT NULL,
    -- The content that this claim holds in weir.contents.
    content text,
    -- Set when the content was scanned already: for which row, and when.
    same_as bigint,
    scanned_at timestamptz
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0);

-- One row per settled claim on a digest, never updated. The token makes a
-- repeated acknowledgement recognisable.
CREATE TABLE weir.results (
    target_id bigint NOT NULL,
    claimed_at timestamptz NOT NULL,
    finished_at timestamptz NOT NULL,
    token uuid NOT NULL,
    attempt integer NOT NULL,
    -- done, retry, failed, released or expired.
    outcome text NOT NULL,
    owner text NOT NULL,
    result json,
    -- Set when the result is that of another row with the same content.
    same_as bigint,
    scanned_at timestamptz
);
CREATE INDEX results_by_target ON weir.results (target_id);
CREATE INDEX results_to_prune ON weir.results (finished_at) WHERE outcome <> 'done' AND outcome <> 'failed';

-- Settled rows of sources that refresh or rescan. A row is due one interval
-- after settled_at, so a changed interval applies at once.
CREATE TABLE weir.revisits (
    target_id bigint PRIMARY KEY,
    settled_at timestamptz NOT NULL,
    lane_id integer NOT NULL
);
CREATE INDEX revisits_by_age ON weir.revisits (lane_id, settled_at);

-- Content leases, by digest and scanner. A 'leased' one lasts as long as the claim
-- with its token; a 'submitted' one until expires_at; 'scanned' holds the result.
CREATE TABLE weir.contents (
    digest text COLLATE "C" NOT NULL,
    scanner text COLLATE "C" NOT NULL,
    state text NOT NULL,
    target_id bigint NOT NULL,
    token uuid NOT NULL,
    expires_at timestamptz,
    scanned_at timestamptz,
    result json,
    PRIMARY KEY (digest, scanner),
    CONSTRAINT contents_state_is_known CHECK (state IN ('leased', 'submitted', 'scanned')),
    CONSTRAINT contents_expire_when_submitted CHECK ((state = 'submitted') = (expires_at IS NOT NULL))
) WITH (fillfactor = 70);
CREATE INDEX contents_submitted ON weir.contents (target_id) WHERE state = 'submitted';

-- The last claim on each source that has a scan.max_per_hour.
CREATE TABLE weir.scan_pace (
    source text PRIMARY KEY,
    claimed_at timestamptz NOT NULL
);

-- The ledger as users see it, with the six statuses.
CREATE VIEW weir.targets AS
SELECT t.id, t.source, t.platform, t.kind, t.scanner, t.target, t.query,
       (CASE WHEN l.target_id IS NULL THEN t.status ELSE 'leased' END)::text AS status,
       (t.attempts + (l.target_id IS NOT NULL)::integer)::integer AS attempts,
       t.priority, t.due_at, t.created_at, t.updated_at,
       l.owner AS lease_owner, l.expires_at AS lease_expires_at, l.reserved
FROM weir.target_queue t
LEFT JOIN weir.leases l ON l.target_id = t.id;
