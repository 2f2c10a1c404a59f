-- The columns that a rename rewrites: weir.sources.name, and each table's `source` (text)
-- and `sources` (text[]), except in the audit trail.
CREATE OR REPLACE FUNCTION weir.list_source_columns() RETURNS TABLE (table_name text, column_name text) LANGUAGE sql STABLE AS $$
    SELECT c.relname::text, a.attname::text FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relnamespace = 'weir'::regnamespace AND c.relkind = 'r' AND c.relname <> 'policy_applies'
      AND (a.attname IN ('source', 'sources') OR (c.relname, a.attname) = ('sources', 'name'))
$$;

-- Locks every table that names a source, so that no transaction that has read the old
-- name can write it later. Other transactions lock them in any order, so each attempt
-- releases its locks when it times out.
CREATE OR REPLACE FUNCTION weir.lock_source_tables() RETURNS void LANGUAGE plpgsql SET lock_timeout = 0 AS $$
DECLARE
    tables text := (SELECT string_agg(DISTINCT format('weir.%I', c.table_name), ', ') FROM weir.list_source_columns() c);
BEGIN
    FOR attempt IN 1..20 LOOP
        BEGIN
            PERFORM set_config('lock_timeout', (attempt * 100)::text, true);
            EXECUTE 'LOCK weir.sources, weir.leases, ' || tables;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.05);
        END;
    END LOOP;
    RAISE lock_not_available USING MESSAGE = 'another transaction, such as an import or pg_dump, holds a conflicting lock; retry after it ends';
END $$;

-- Renames p_old_name to p_new_name, which must be unused. Scans in progress keep their leases.
-- Resolvers, passes and retries lose theirs, because they hold the old name in memory.
CREATE OR REPLACE FUNCTION weir.rename_source(p_old_name text, p_new_name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM weir.lock_source_tables();
    PERFORM weir.settle(true, array_agg(h.target_id ORDER BY h.target_id), array_agg(h.token ORDER BY h.target_id), array_agg('released'::text), '{}', '{}')
    FROM weir.leases h JOIN weir.lanes l ON l.id = h.lane_id WHERE h.anchor AND l.source = p_old_name HAVING count(*) > 0;
    UPDATE weir.rotations SET expires_at = now() WHERE source = p_old_name AND token IS NOT NULL;
    UPDATE weir.retries SET expires_at = now() WHERE source = p_old_name AND token IS NOT NULL;

    INSERT INTO weir.source_renames (old_name, new_name, last_apply_id)
    SELECT p_old_name, p_new_name, coalesce(max(a.id), 0) FROM weir.policy_applies a;
    -- One statement, so that foreign keys are checked after every table has changed.
    EXECUTE (
        SELECT 'WITH ' || string_agg(format(
            CASE c.column_name WHEN 'sources' THEN '%1$I AS (UPDATE weir.%1$I SET %2$I = array_replace(%2$I, $1, $2) WHERE $1 = ANY (%2$I))'
                               ELSE '%1$I AS (UPDATE weir.%1$I SET %2$I = $2 WHERE %2$I = $1)' END, c.table_name, c.column_name), ', ') || ' SELECT'
        FROM weir.list_source_columns() c
    ) USING p_old_name, p_new_name;
END $$;

-- The current name of the source that was called p_name in the config published at p_published_at.
CREATE OR REPLACE FUNCTION weir.follow_renames(p_name text, p_published_at timestamptz) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT coalesce((SELECT weir.follow_renames(r.new_name, r.renamed_at) FROM weir.source_renames r
                     WHERE r.old_name = p_name AND r.renamed_at > p_published_at ORDER BY r.id LIMIT 1), p_name)
$$;
