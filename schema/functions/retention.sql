-- Whether a later result had replaced p_result by p_horizon. Only a done result replaces
-- a done one, and only a result with a report replaces one with a report. A shared
-- result is a copy, so it does not need its original.
CREATE OR REPLACE FUNCTION weir.is_result_prunable(p_result weir.results, p_horizon timestamptz) RETURNS boolean LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM weir.results later
        WHERE later.target_id = p_result.target_id AND later.finished_at > p_result.finished_at AND later.finished_at <= p_horizon
          AND (later.outcome = 'done' OR p_result.outcome <> 'done') AND (later.report_id IS NOT NULL OR p_result.report_id IS NULL) IS TRUE);
END $$;

-- The total size in bytes of every table and index in the schema.
CREATE OR REPLACE FUNCTION weir.get_database_size() RETURNS bigint LANGUAGE sql AS $$
    SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class WHERE relnamespace = 'weir'::regnamespace AND relkind = 'r'
$$;

-- For EXISTS the planner expects an early match and would scan the table, not the GIN index.
CREATE OR REPLACE FUNCTION weir.is_package_unused(p_id integer) RETURNS boolean LANGUAGE plpgsql STABLE COST 1000
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = on SET jit = off
AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM weir.report_indexes x WHERE x.package_ids @> ARRAY[p_id]);
END $$;

CREATE OR REPLACE FUNCTION weir.is_finding_unused(p_id integer) RETURNS boolean LANGUAGE plpgsql STABLE COST 1000
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = on SET jit = off
AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM weir.report_indexes x WHERE x.finding_ids @> ARRAY[p_id])
       AND NOT EXISTS (SELECT FROM weir.first_seen_findings s WHERE s.finding_ids @> ARRAY[p_id]);
END $$;
