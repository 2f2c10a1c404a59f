-- Every query that a published config has listed. Rows are never deleted.
CREATE TABLE weir.query_history (
    source text NOT NULL REFERENCES weir.sources,
    platform text NOT NULL,
    query text NOT NULL,
    PRIMARY KEY (source, platform, query)
);
INSERT INTO weir.query_history (source, platform, query)
SELECT DISTINCT s.key, s.value ->> 'platform', q.query
FROM weir.config_versions v, jsonb_each(v.document -> 'sources') s, jsonb_array_elements_text(s.value -> 'queries') q (query);

-- The queries that were once configured for a source and platform, and are not now.
-- A label that no config ever listed is not retired.
CREATE VIEW weir.retired_queries AS
SELECT h.source, h.platform, h.query
FROM weir.query_history h
WHERE NOT EXISTS (
    SELECT FROM weir.source_queries q JOIN weir.sources s ON s.name = q.source
    WHERE (q.source, s.platform, q.query) = (h.source, h.platform, h.query));

-- The entries of each applied manifest, counted by query, kind and prior status, so that
-- reading the audit trail never scans weir.policy_events.
CREATE TABLE weir.policy_apply_groups (
    apply_id bigint NOT NULL REFERENCES weir.policy_applies,
    query text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    status text NOT NULL,
    row_count bigint NOT NULL,
    PRIMARY KEY (apply_id, query, kind, status)
);
INSERT INTO weir.policy_apply_groups (apply_id, query, kind, status, row_count)
SELECT e.apply_id, e.query, t.kind, CASE e.to_status WHEN 'cold' THEN e.from_status ELSE e.to_status END, count(*)
FROM weir.policy_events e JOIN weir.target_queue t ON t.id = e.target_id
GROUP BY 1, 2, 3, 4;

CREATE TRIGGER policy_apply_groups_are_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON weir.policy_apply_groups
FOR EACH STATEMENT EXECUTE FUNCTION weir.refuse('the audit trail is append-only');

CREATE OR REPLACE VIEW weir.policy_log AS
SELECT a.*, (SELECT coalesce(sum(r.entries), 0) FROM weir.policy_applies r WHERE r.reverses = a.hash)::bigint AS reactivated,
       ARRAY(SELECT DISTINCT g.query FROM weir.policy_apply_groups g WHERE g.apply_id = a.id ORDER BY g.query LIMIT 20)::text[] AS queries,
       (SELECT count(DISTINCT g.query) FROM weir.policy_apply_groups g WHERE g.apply_id = a.id)::bigint AS query_count
FROM weir.policy_applies a;

ALTER TABLE weir.policy_requests DROP COLUMN progress;

-- weir.get_revisit_age gives each of 64 slots its own age, so due rows are 64 index ranges.
CREATE INDEX revisits_by_slot ON weir.revisits (lane_id, (target_id % 64), settled_at);

DROP FUNCTION IF EXISTS weir.rescan_bars(text, text, text);
DROP FUNCTION IF EXISTS weir.fence_batch(bigint, bigint, bigint);
