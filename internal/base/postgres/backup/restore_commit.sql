
-- Runs in psql after the whole dump.
SET LOCAL weir.supported_version = :schema_version;

DO $$
DECLARE
    v_version bigint;
    v_statement text;
BEGIN
    IF to_regclass('weir.schema_version') IS NOT NULL THEN
        SELECT max(version_id) INTO v_version FROM weir.schema_version;
    END IF;
    IF v_version IS NULL OR to_regclass('weir.target_queue') IS NULL THEN
        RAISE 'the file is not a backup of a Weir database';
    ELSIF v_version > current_setting('weir.supported_version')::bigint THEN
        RAISE 'the backup has schema version %, newer than this Weir''s %; upgrade Weir', v_version, current_setting('weir.supported_version');
    END IF;

    -- Without the dump's privileges, every role could execute the privileged functions.
    FOR v_statement IN
        SELECT format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', oid::regprocedure) FROM pg_proc
        WHERE pronamespace = 'weir'::regnamespace AND (prosecdef OR starts_with(proname, 'grant_'))
        UNION ALL
        SELECT format('ANALYZE %s', oid::regclass) FROM pg_class WHERE relnamespace = 'weir'::regnamespace AND relkind = 'r'
    LOOP
        EXECUTE v_statement;
    END LOOP;
END $$;

-- The nodes that were running during the backup do not use this database.
DELETE FROM weir.nodes;
RESET ALL; -- behind a pooler, the session outlives psql
COMMIT;
