-- The checker's tables. The triggers only append, so they add no lock waits, and
-- their rows commit or roll back with the change that they record.
--
-- "began" is when the statement arrived. A statement that began after a lease's expiry
-- was certainly late, whatever its duration.
CREATE SCHEMA observer;

CREATE TABLE observer.events (
    seq bigint GENERATED ALWAYS AS IDENTITY,
    began timestamptz NOT NULL DEFAULT statement_timestamp(),
    xid xid8 NOT NULL DEFAULT pg_current_xact_id(),
    target_id bigint NOT NULL,
    -- granted, renewed or ended for a lease; held, restored, done or failed for a row.
    event text NOT NULL,
    token uuid,
    -- The lease's expiry before this event.
    expires_at timestamptz,
    -- The status before a hold or after a reactivation.
    status text
);
CREATE INDEX ON observer.events (target_id, seq);

CREATE FUNCTION observer.record_lease() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO observer.events (target_id, event, token, expires_at)
    VALUES (coalesce(OLD.target_id, NEW.target_id), CASE TG_OP WHEN 'INSERT' THEN 'granted' WHEN 'UPDATE' THEN 'renewed' ELSE 'ended' END,
            coalesce(OLD.token, NEW.token), OLD.expires_at);
    RETURN NULL;
END $$;
CREATE TRIGGER observed AFTER INSERT OR UPDATE OF expires_at, token OR DELETE ON weir.leases
FOR EACH ROW EXECUTE FUNCTION observer.record_lease();

CREATE FUNCTION observer.record_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO observer.events (target_id, event, status)
    VALUES (NEW.id, CASE 'cold' WHEN NEW.status THEN 'held' WHEN OLD.status THEN 'restored' ELSE NEW.status END,
            CASE NEW.status WHEN 'cold' THEN OLD.status ELSE NEW.status END);
    RETURN NULL;
END $$;
CREATE TRIGGER observed AFTER UPDATE ON weir.target_queue
FOR EACH ROW WHEN (OLD.status <> NEW.status AND (OLD.status = 'cold' OR NEW.status IN ('cold', 'done', 'failed')))
EXECUTE FUNCTION observer.record_row();

CREATE TABLE observer.passes (
    seq bigint GENERATED ALWAYS AS IDENTITY,
    began timestamptz NOT NULL DEFAULT statement_timestamp(),
    transaction_began timestamptz NOT NULL DEFAULT now(),
    seen_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    pass_id bigint NOT NULL,
    source text NOT NULL,
    query text NOT NULL,
    kind text NOT NULL,
    -- begun, page, or the outcome.
    event text NOT NULL
);

CREATE FUNCTION observer.record_pass() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO observer.passes (pass_id, source, query, kind, event)
    VALUES (NEW.id, NEW.source, NEW.query, NEW.kind,
            CASE WHEN TG_OP = 'INSERT' THEN 'begun' WHEN OLD.outcome = NEW.outcome THEN 'page' ELSE NEW.outcome END);
    RETURN NULL;
END $$;
CREATE TRIGGER observed AFTER INSERT OR UPDATE ON weir.passes FOR EACH ROW EXECUTE FUNCTION observer.record_pass();

-- Renewals of pass and retry leases. Every write of a pass or retry begins with one.
CREATE TABLE observer.renewals (
    began timestamptz NOT NULL DEFAULT statement_timestamp(),
    lease text NOT NULL,
    token text NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE FUNCTION observer.record_renewal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO observer.renewals (lease, token, expires_at) VALUES (TG_TABLE_NAME, OLD.token, OLD.expires_at);
    RETURN NULL;
END $$;
CREATE TRIGGER observed AFTER UPDATE OF expires_at ON weir.rotations
FOR EACH ROW WHEN (OLD.token IS NOT NULL AND NEW.token IS NOT NULL) EXECUTE FUNCTION observer.record_renewal();
CREATE TRIGGER observed AFTER UPDATE OF expires_at ON weir.retries
FOR EACH ROW WHEN (OLD.token IS NOT NULL AND NEW.token IS NOT NULL) EXECUTE FUNCTION observer.record_renewal();

CREATE TABLE observer.applies (xid xid8 NOT NULL DEFAULT pg_current_xact_id(), hash text NOT NULL);

CREATE FUNCTION observer.record_apply() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO observer.applies (hash) VALUES (NEW.hash);
    RETURN NULL;
END $$;
CREATE TRIGGER observed AFTER INSERT ON weir.policy_applies FOR EACH ROW EXECUTE FUNCTION observer.record_apply();

-- The process of each elected leader.
CREATE TABLE observer.elections (leader_id text NOT NULL, process text NOT NULL DEFAULT current_setting('application_name'));

CREATE FUNCTION observer.record_election() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO observer.elections (leader_id) VALUES (NEW.leader_id);
    RETURN NULL;
END $$;
CREATE TRIGGER observed AFTER INSERT ON weir.river_leader FOR EACH ROW EXECUTE FUNCTION observer.record_election();

-- Every result, including those that a prune has since deleted.
CREATE TABLE observer.results (target_id bigint, token uuid, outcome text, finished_at timestamptz, report_sha256 text);
CREATE INDEX ON observer.results (target_id);
CREATE TABLE observer.deleted_results (target_id bigint, token uuid, deleted_at timestamptz DEFAULT clock_timestamp());
CREATE INDEX ON observer.deleted_results (target_id);

CREATE FUNCTION observer.record_result() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        INSERT INTO observer.deleted_results (target_id, token) VALUES (OLD.target_id, OLD.token);
    ELSE
        INSERT INTO observer.results
        VALUES (NEW.target_id, NEW.token, NEW.outcome, NEW.finished_at, (SELECT p.sha256 FROM weir.reports p WHERE p.id = NEW.report_id));
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER observed AFTER INSERT OR DELETE ON weir.results FOR EACH ROW EXECUTE FUNCTION observer.record_result();

-- The fault "fill the report store". The sequence counts failed writes, since it does not roll back.
CREATE TABLE observer.store_outages (until timestamptz);
CREATE SEQUENCE observer.store_failures;

CREATE FUNCTION observer.fail_store_write() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM observer.store_outages WHERE until > now()) THEN
        RAISE disk_full USING MESSAGE = 'injected fault ' || nextval('observer.store_failures') || ': no space left on device';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER injected BEFORE INSERT ON weir.blob_chunks FOR EACH ROW EXECUTE FUNCTION observer.fail_store_write();

-- The test fills the following tables from what it recorded outside the database.

CREATE TABLE observer.inputs (source text, target text COLLATE "C", kind text, batch integer, is_confirmed boolean);
CREATE TABLE observer.manifests (hash text, entries bigint, is_applied boolean);
-- A claim has no outcome. `weir work` prints no token and no times.
CREATE TABLE observer.journal (
    id bigint, token uuid, outcome text, report_sha256 text, sent_at timestamptz, answered_at timestamptz, is_accepted boolean
);
-- content is null if the stored bytes do not have the report's SHA-256.
CREATE TABLE observer.reports (id bigint PRIMARY KEY, content jsonb);
CREATE TABLE observer.gates (target text COLLATE "C", result text, output text, ended_at timestamptz);
CREATE TABLE observer.synced_images (sync_index integer, target text COLLATE "C", is_confirmed boolean);
-- The events that the receiver answered with 200.
CREATE TABLE observer.messages (message_id text, type text, subject text COLLATE "C");

CREATE FUNCTION observer.is_vulnerable(target text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$ SELECT target ~ '[0-3]$' $$;

CREATE VIEW observer.recount AS
SELECT t.source, t.kind, t.scanner, CASE WHEN l.target_id IS NULL THEN t.status ELSE 'leased' END AS status, count(*) AS n
FROM weir.target_queue t LEFT JOIN weir.leases l ON l.target_id = t.id
GROUP BY 1, 2, 3, 4;

-- The rows that the inputs should have become. An anchor that is refreshed does not stay done.
CREATE VIEW observer.expected AS
SELECT i.*, s.scanner, t.id, t.status,
       coalesce((i.kind = 'anchor' OR t.status = 'done'), false)
           AND EXISTS (SELECT FROM observer.events e WHERE e.target_id = t.id AND e.event = 'done') AS is_finished
FROM observer.inputs i
JOIN (VALUES ('anchor', ''), ('digest', 'sbom'), ('digest', 'match'), ('digest', 'audit')) s (kind, scanner) USING (kind)
LEFT JOIN weir.target_queue t ON (t.target, t.source, t.kind, t.scanner) = (i.target, i.source, i.kind, s.scanner);

-- Each done digest row, with its latest successful result and that result's report.
CREATE VIEW observer.scans AS
SELECT t.id, t.source, t.scanner, t.target, split_part(t.target, '@', 2) AS digest, r.token, r.result, r.report_id, r.input_report_id, p.content
FROM weir.target_queue t
LEFT JOIN LATERAL (SELECT * FROM weir.results x WHERE x.target_id = t.id AND x.outcome = 'done' ORDER BY x.finished_at DESC LIMIT 1) r ON true
LEFT JOIN observer.reports p ON p.id = r.report_id
WHERE t.kind = 'digest' AND t.status = 'done';

CREATE VIEW observer.expected_messages (type, subject) AS
SELECT 'scan.done', format('%s %s %s %s', t.source, t.scanner, t.target, r.report_sha256)
FROM observer.results r JOIN weir.target_queue t ON t.id = r.target_id WHERE r.outcome = 'done'
UNION ALL
SELECT 'finding.new', format('%s %s %s %s', source, scanner, target, digest) FROM observer.scans WHERE scanner = 'match' AND observer.is_vulnerable(target)
UNION ALL
SELECT 'hold.applied', hash FROM observer.applies;

-- An acknowledgement is a repeat if its lease had ended in time with that outcome stored,
-- and otherwise stale if it was sent after the lease expired. A repeat may be rejected
-- once its result is pruned.
CREATE VIEW observer.acknowledgements AS
SELECT j.*, stored.n AS stored_count, j.sent_at > e.expires_at AND NOT (stored.n > 0 AND e.began <= e.expires_at) AS is_stale,
       stored.n > 0 AND e.began < j.sent_at AS is_repeat,
       EXISTS (SELECT FROM observer.events g WHERE g.target_id = j.id AND g.event = 'granted' AND g.seq > e.seq AND g.began < j.sent_at) AS is_reclaimed,
       EXISTS (SELECT FROM observer.deleted_results d WHERE (d.target_id, d.token) = (j.id, j.token) AND d.deleted_at < j.answered_at) AS is_pruned
FROM observer.journal j
LEFT JOIN observer.events e ON e.target_id = j.id AND e.token = j.token AND e.event = 'ended',
LATERAL (SELECT count(*) AS n FROM observer.results r WHERE r.target_id = j.id AND r.token = j.token AND r.outcome = j.outcome) stored
WHERE j.token IS NOT NULL AND j.outcome IS NOT NULL;
