-- Runs in psql before the dump. It leaves an empty schema weir in an open transaction.
BEGIN ISOLATION LEVEL READ COMMITTED;
SET client_min_messages = error;
SET statement_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SELECT pg_advisory_xact_lock(:migration_lock);

DO $$
DECLARE
    v_schema regnamespace := to_regnamespace('weir');
    v_statement text;
BEGIN
    IF v_schema IS NULL THEN
        CREATE SCHEMA weir;
        RETURN;
    ELSIF to_regclass('weir.target_queue') IS NOT NULL THEN
        -- A config alone is not data: every node publishes one when it starts.
        -- SHARE mode blocks writers from the check until the end of the transaction.
        LOCK TABLE weir.nodes, weir.target_queue, weir.credentials IN SHARE MODE;
        IF EXISTS (SELECT FROM weir.target_queue) OR EXISTS (SELECT FROM weir.credentials WHERE kind = 'token') THEN
            RAISE 'the database already has data (targets or API tokens); restore into a new database or data directory';
        ELSIF EXISTS (SELECT FROM weir.nodes WHERE seen_at > clock_timestamp() - interval '15 seconds') THEN
            RAISE 'a node has used the database in the last 15 seconds; stop `weir serve` first';
        END IF;
    ELSIF EXISTS (SELECT FROM pg_class WHERE relnamespace = v_schema) THEN
        RAISE 'the schema weir already has tables that are not a complete Weir database; restore into a new database';
    END IF;

    -- The schema itself stays, since its owner may lack the privilege to create it again.
    FOR v_statement IN
        SELECT format('DROP %s IF EXISTS %s CASCADE', o.type, o.identity)
        FROM pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
        WHERE d.refclassid = 'pg_namespace'::regclass AND d.refobjid = v_schema AND o.type IN ('table', 'view', 'sequence', 'function', 'type')
        ORDER BY o.type <> 'table'
    LOOP
        EXECUTE v_statement;
    END LOOP;
END $$;
