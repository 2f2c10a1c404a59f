-- Records that the target_queue rows p_target_ids (distinct) are done with the reports
-- p_report_ids, and requests indexing. A null report id means a result without a
-- report. The caller has locked the target_queue rows, and the reports FOR KEY SHARE.
CREATE OR REPLACE FUNCTION weir.record_latest_reports(p_target_ids bigint[], p_report_ids bigint[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    WITH done AS (
        SELECT unnest(p_target_ids) AS target_id, unnest(p_report_ids) AS report_id
    ), deleted AS (
        DELETE FROM weir.latest_reports l WHERE l.target_id = ANY (ARRAY(SELECT d.target_id FROM done d WHERE d.report_id IS NULL))
    ), recorded AS (
        INSERT INTO weir.latest_reports (target_id, report_id, target, source, scanner)
        SELECT t.id, d.report_id, t.target, t.source, t.scanner
        FROM done d JOIN weir.target_queue t ON t.id BETWEEN d.target_id AND d.target_id
        WHERE d.report_id IS NOT NULL
        ON CONFLICT (target_id) DO UPDATE SET
            report_id = excluded.report_id, recorded_at = excluded.recorded_at, is_pending = true, lists_packages = false, lists_findings = false
        RETURNING target_id, report_id
    )
    INSERT INTO weir.index_requests (target_id, report_id) SELECT r.target_id, r.report_id FROM recorded r;
    IF FOUND THEN
        PERFORM pg_notify('weir_reports', '');
    END IF;
END $$;

-- Deletes an index request whose report has been parsed. If that report is still the
-- target_queue row's latest, it makes the report searchable and records the findings that
-- are new for the row, whose ids it returns. No other function marks a finding as new.
CREATE OR REPLACE FUNCTION weir.complete_index_request(p_request_id bigint) RETURNS integer[] LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    latest record;
    new_finding_ids integer[];
BEGIN
    WITH request AS (DELETE FROM weir.index_requests WHERE id = p_request_id RETURNING target_id, report_id)
    UPDATE weir.latest_reports l
    SET is_pending = false, lists_packages = x.package_ids IS NOT NULL, lists_findings = x.finding_ids IS NOT NULL
    FROM request r JOIN weir.report_indexes x ON x.report_id = r.report_id
    WHERE l.target_id = r.target_id AND l.report_id = r.report_id
    RETURNING l.target_id, l.recorded_at, x.finding_ids INTO latest;
    IF coalesce(cardinality(latest.finding_ids), 0) = 0 THEN
        RETURN NULL;
    END IF;

    -- A changed severity, alias or fix has a new id, which inherits the finding's time.
    WITH seen AS (
        SELECT unnest(s.finding_ids) AS id, s.first_seen_at FROM weir.first_seen_findings s WHERE s.target_id = latest.target_id
    ), unseen AS (
        SELECT unnest(latest.finding_ids) AS id EXCEPT SELECT id FROM seen
    ), dated AS (
        SELECT e.id, e.first_seen_at IS NULL AS is_unseen, min(e.first_seen_at) OVER (PARTITION BY f.advisory, f.package, f.version) AS first_seen_at
        FROM (SELECT * FROM seen UNION ALL SELECT id, NULL FROM unseen) e
        JOIN weir.findings f ON f.id BETWEEN e.id AND e.id
        WHERE EXISTS (SELECT FROM unseen)
    ), inserted AS (
        INSERT INTO weir.first_seen_findings (target_id, first_seen_at, finding_ids)
        SELECT latest.target_id, coalesce(d.first_seen_at, latest.recorded_at), array_agg(d.id) FROM dated d WHERE d.is_unseen GROUP BY 2
    )
    SELECT array_agg(d.id) INTO new_finding_ids FROM dated d WHERE d.first_seen_at IS NULL;
    IF new_finding_ids IS NOT NULL THEN
        PERFORM weir.record_finding_events(latest.target_id, new_finding_ids, latest.recorded_at);
    END IF;
    RETURN new_finding_ids;
END $$;

-- Whether a target_queue row's target is in weir.current_images and not excluded, or belongs to an external source.
CREATE OR REPLACE FUNCTION weir.is_current_target(p_source text, p_target text) RETURNS boolean LANGUAGE plpgsql STABLE COST 10000
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    -- Concatenating '' makes the index on the digest cheaper than the one on the repository and source.
    RETURN EXISTS (
        SELECT FROM weir.current_images c
        WHERE c.image_digest = split_part(p_target, '@', 2) COLLATE "C" AND c.repository = split_part(p_target, '@', 1) COLLATE "C" AND c.source || '' = p_source
          AND NOT EXISTS (SELECT FROM weir.sources s WHERE s.name = p_source COLLATE "default" AND p_target ~ s.exclude_pattern)
    ) OR EXISTS (SELECT FROM weir.sources s WHERE s.name = p_source COLLATE "default" AND s.registry IS NULL);
END $$;
