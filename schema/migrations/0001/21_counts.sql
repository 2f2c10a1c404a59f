-- Exact counts without a scan of the ledger or a hot counter row: every statement
-- that changes a status appends to weir.moves, and the tick folds that away.

CREATE TABLE weir.moves (
    moved_at timestamptz NOT NULL DEFAULT now(),
    n bigint NOT NULL,
    lane_id integer NOT NULL,
    -- Null for an admission.
    from_status text,
    to_status text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0);

CREATE TABLE weir.folded_counts (
    source text NOT NULL,
    kind text NOT NULL,
    scanner text NOT NULL,
    status text NOT NULL,
    n bigint NOT NULL,
    PRIMARY KEY (source, kind, scanner, status)
) WITH (fillfactor = 30);

CREATE VIEW weir.counts AS
SELECT c.source, c.kind, c.scanner, c.status, sum(c.n)::bigint AS n
FROM (
    SELECT f.source, f.kind, f.scanner, f.status, f.n FROM weir.folded_counts f
    UNION ALL
    SELECT l.source, l.kind, l.scanner, m.to_status, m.n FROM weir.moves m JOIN weir.lanes l ON l.id = m.lane_id
    UNION ALL
    SELECT l.source, l.kind, l.scanner, m.from_status, -m.n FROM weir.moves m JOIN weir.lanes l ON l.id = m.lane_id
    WHERE m.from_status IS NOT NULL
) c
GROUP BY c.source, c.kind, c.scanner, c.status;

-- Per source and minute: anchors admitted, anchors resolved, digests scanned.
CREATE TABLE weir.activity (
    minute timestamptz NOT NULL,
    source text NOT NULL,
    found bigint NOT NULL,
    resolved bigint NOT NULL,
    scanned bigint NOT NULL,
    PRIMARY KEY (minute, source)
);
