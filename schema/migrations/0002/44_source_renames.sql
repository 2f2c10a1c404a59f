-- One row per use of renamed_from. The audit trail keeps the name that a source had then.
CREATE TABLE weir.source_renames (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    old_name text NOT NULL,
    new_name text NOT NULL,
    -- The newest row of weir.policy_applies at the rename, or 0.
    last_apply_id bigint NOT NULL,
    renamed_at timestamptz NOT NULL DEFAULT now()
);
CREATE TRIGGER source_renames_are_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON weir.source_renames
FOR EACH STATEMENT EXECUTE FUNCTION weir.refuse('the audit trail is append-only');

-- The current name of the source that an apply recorded as p_name.
CREATE FUNCTION weir.get_current_source_name(p_name text, p_apply_id bigint) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    change weir.source_renames;
BEGIN
    FOR change IN SELECT * FROM weir.source_renames r WHERE r.last_apply_id >= p_apply_id ORDER BY r.id LOOP
        IF change.old_name = p_name THEN
            p_name := change.new_name;
        END IF;
    END LOOP;
    RETURN p_name;
END $$;

CREATE OR REPLACE VIEW weir.policy_log AS
SELECT a.id, a.hash, a.reverses, weir.get_current_source_name(a.source, a.id)::text AS source, a.platform, a.entries, a.actor, a.reason, a.applied_at,
       (SELECT coalesce(sum(r.entries), 0) FROM weir.policy_applies r WHERE r.reverses = a.hash)::bigint AS reactivated,
       ARRAY(SELECT DISTINCT g.query FROM weir.policy_apply_groups g WHERE g.apply_id = a.id ORDER BY g.query LIMIT 20)::text[] AS queries,
       (SELECT count(DISTINCT g.query) FROM weir.policy_apply_groups g WHERE g.apply_id = a.id)::bigint AS query_count
FROM weir.policy_applies a;

-- A cold row's source changes only when the whole source is renamed.
CREATE FUNCTION weir.is_being_renamed(p_old_name text, p_new_name text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (SELECT FROM weir.source_renames r WHERE (r.old_name, r.new_name, r.renamed_at) = (p_old_name, p_new_name, now()));
END $$;

DROP TRIGGER target_queue_cold_rows_keep_their_attribution ON weir.target_queue;
CREATE TRIGGER target_queue_cold_rows_keep_their_attribution
AFTER UPDATE OF id, source, platform, kind, scanner, target, query, lane_id ON weir.target_queue
FOR EACH ROW WHEN (
    coalesce(OLD.hold_event_id, NEW.hold_event_id) IS NOT NULL
    AND ((OLD.id, OLD.platform, OLD.kind, OLD.scanner, OLD.target, OLD.query, OLD.lane_id)
         IS DISTINCT FROM (NEW.id, NEW.platform, NEW.kind, NEW.scanner, NEW.target, NEW.query, NEW.lane_id)
         OR OLD.source <> NEW.source AND NOT weir.is_being_renamed(OLD.source, NEW.source)))
EXECUTE FUNCTION weir.refuse('a cold row keeps its identity and attribution');
