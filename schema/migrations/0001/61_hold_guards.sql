-- What plain SQL cannot do to the audit trail and to cold rows. No trigger here
-- names a column that settling sets, and admitting only evaluates one WHEN clause.

-- Fails the statement with the trigger's argument as the message.
CREATE FUNCTION weir.refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = TG_ARGV[0];
END $$;

CREATE TRIGGER policy_applies_are_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON weir.policy_applies
FOR EACH STATEMENT EXECUTE FUNCTION weir.refuse('the audit trail is append-only');

CREATE TRIGGER policy_events_are_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON weir.policy_events
FOR EACH STATEMENT EXECUTE FUNCTION weir.refuse('the audit trail is append-only');

CREATE TRIGGER target_queue_keeps_its_rows BEFORE DELETE OR TRUNCATE ON weir.target_queue
FOR EACH STATEMENT EXECUTE FUNCTION weir.refuse('ledger rows are never deleted; put them on hold with weir policy plan');

CREATE TRIGGER target_queue_admits_no_cold_row AFTER INSERT ON weir.target_queue
FOR EACH ROW WHEN (NEW.hold_event_id IS NOT NULL)
EXECUTE FUNCTION weir.refuse('a row becomes cold only through weir policy apply');

CREATE TRIGGER target_queue_cold_rows_keep_their_attribution
AFTER UPDATE OF id, source, platform, kind, scanner, target, query, lane_id ON weir.target_queue
FOR EACH ROW WHEN (
    coalesce(OLD.hold_event_id, NEW.hold_event_id) IS NOT NULL
    AND (OLD.id, OLD.source, OLD.platform, OLD.kind, OLD.scanner, OLD.target, OLD.query, OLD.lane_id)
        IS DISTINCT FROM (NEW.id, NEW.source, NEW.platform, NEW.kind, NEW.scanner, NEW.target, NEW.query, NEW.lane_id))
EXECUTE FUNCTION weir.refuse('a cold row keeps its identity and attribution');

-- A CHECK ties the status cold to hold_event_id, so guarding the one guards both.
CREATE FUNCTION weir.check_cold_transition() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    event weir.policy_events;
BEGIN
    IF OLD.hold_event_id IS NULL THEN
        SELECT * INTO event FROM weir.policy_events e
        WHERE e.id = NEW.hold_event_id AND NOT EXISTS (SELECT FROM weir.policy_events r WHERE r.reverses_id = NEW.hold_event_id);
    ELSE
        SELECT * INTO event FROM weir.policy_events r WHERE r.reverses_id = OLD.hold_event_id;
    END IF;
    IF (event.target_id, event.from_status, event.to_status, event.query) IS DISTINCT FROM (OLD.id, OLD.status, NEW.status, OLD.query) THEN
        RAISE integrity_constraint_violation
        USING MESSAGE = format('row %s has no audit event from %s to %s; use weir policy apply', OLD.id, OLD.status, NEW.status);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER target_queue_changes_cold_with_an_event AFTER UPDATE OF hold_event_id ON weir.target_queue
FOR EACH ROW WHEN (OLD.hold_event_id IS DISTINCT FROM NEW.hold_event_id)
EXECUTE FUNCTION weir.check_cold_transition();

-- An event belongs to an apply of its own kind, and a reversal undoes exactly an
-- event of the hold that its apply names.
CREATE FUNCTION weir.check_events() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF EXISTS (
        SELECT FROM added e
        LEFT JOIN weir.policy_applies a ON a.id = e.apply_id
        LEFT JOIN weir.policy_applies held ON held.hash = a.reverses
        WHERE a.id IS NULL OR (a.reverses IS NULL) <> (e.reverses_id IS NULL)
           OR e.reverses_id IS NOT NULL AND (
                  SELECT (h.apply_id, h.target_id, h.from_status) = (held.id, e.target_id, e.to_status)
                  FROM weir.policy_events h WHERE h.id = e.reverses_id) IS NOT TRUE
    ) THEN
        RAISE integrity_constraint_violation USING MESSAGE = 'an audit event matches neither its apply nor the event that it reverses';
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER policy_events_match_their_apply AFTER INSERT ON weir.policy_events
REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION weir.check_events();
