-- Cold holds: the audit trail, the staging of manifests, and the two steps of an
-- apply. 61_hold_guards.sql protects them.

-- One row per manifest that was applied.
CREATE TABLE weir.policy_applies (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash text NOT NULL CONSTRAINT policy_applies_happen_once UNIQUE,
    -- For a reactivation, the hash of the hold. Null for a hold.
    reverses text REFERENCES weir.policy_applies (hash),
    source text NOT NULL,
    platform text NOT NULL,
    entries bigint NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX policy_applies_by_hold ON weir.policy_applies (reverses);

-- The applies, each with how many of its rows later ones have reactivated.
CREATE VIEW weir.policy_log AS
SELECT a.*, (SELECT coalesce(sum(r.entries), 0) FROM weir.policy_applies r WHERE r.reverses = a.hash)::bigint AS reactivated
FROM weir.policy_applies a;

-- One row per ledger row and apply. A trigger checks the references a statement at
-- a time; foreign keys would cost more than the insert.
CREATE TABLE weir.policy_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    apply_id bigint NOT NULL,
    target_id bigint NOT NULL,
    prior_updated_at timestamptz NOT NULL,
    -- For a reactivation, the event that made the row cold.
    reverses_id bigint,
    from_status text NOT NULL,
    to_status text NOT NULL,
    query text NOT NULL,
    CONSTRAINT policy_events_by_target UNIQUE (target_id, apply_id),
    CONSTRAINT policy_events_hold_or_reactivate CHECK (
        CASE WHEN reverses_id IS NULL THEN from_status IN ('pending', 'deferred') AND to_status = 'cold'
             ELSE from_status = 'cold' AND to_status IN ('pending', 'deferred') END)
);
CREATE UNIQUE INDEX policy_events_are_reversed_once ON weir.policy_events (reverses_id) WHERE reverses_id IS NOT NULL;

-- One row per attempt to apply a manifest. The package comment of internal/hold
-- draws the states.
CREATE TABLE weir.policy_requests (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    state text NOT NULL DEFAULT 'staging',
    -- Whoever advances the request moves this on. Null once the state is final.
    expires_at timestamptz,
    hash text NOT NULL,
    reverses text,
    source text NOT NULL,
    platform text NOT NULL,
    query_policy_hash text NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    entries bigint NOT NULL DEFAULT 0,
    progress bigint NOT NULL DEFAULT 0,
    refusal jsonb,
    requested_at timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT policy_requests_expire_until_final CHECK (
        CASE WHEN expires_at IS NULL THEN state IN ('applied', 'duplicate', 'refused', 'interrupted')
             ELSE state IN ('staging', 'queued', 'running') END)
);

-- A request's entries, a few thousand to a row, in the order of their ids.
CREATE TABLE weir.policy_batches (
    request_id bigint NOT NULL REFERENCES weir.policy_requests ON DELETE CASCADE,
    first_id bigint NOT NULL,
    ids bigint[] NOT NULL,
    kinds text[] NOT NULL,
    statuses text[] NOT NULL,
    versions timestamptz[] NOT NULL,
    queries text[] NOT NULL,
    -- The hold events to reverse; 0 in a hold.
    events bigint[] NOT NULL,
    PRIMARY KEY (request_id, first_id)
);

-- What keeps a row from being held now. A row can have a lease and submitted content.
CREATE VIEW weir.fences AS
SELECT l.target_id,
       (CASE WHEN l.expires_at <= statement_timestamp() THEN 'current_claim'
             WHEN l.anchor THEN 'resolver_lease'
             WHEN l.reserved THEN 'result_reservation'
             ELSE 'queue_lease' END)::text AS fence
FROM weir.leases l
UNION ALL
SELECT c.target_id, 'submitted_content'::text
FROM weir.contents c WHERE c.state = 'submitted' AND c.expires_at > statement_timestamp();
