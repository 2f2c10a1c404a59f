-- The fields of an event that identify a target_queue row's image.
CREATE OR REPLACE FUNCTION weir.describe_image(p_source text, p_target text) RETURNS jsonb LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_repository text := split_part(p_target, '@', 1);
    v_digest text := split_part(p_target, '@', 2);
    image jsonb;
BEGIN
    SELECT jsonb_build_object(
        'repository', v_repository, 'digest', v_digest, 'image_platform', coalesce(max(i.image_platform), ''),
        'tags', coalesce((array_agg(DISTINCT i.tag) FILTER (WHERE i.tag <> ''))[:20], '{}'))
    INTO image FROM weir.current_images i WHERE (i.image_digest, i.repository, i.source) = (v_digest, v_repository, p_source);
    IF EXISTS (SELECT FROM weir.sources s WHERE s.name = p_source AND s.registry IS NULL) THEN
        image := '{}'; -- an external source's target is not a reference
    END IF;
    RETURN image || jsonb_build_object('source', p_source, 'target', p_target);
END $$;

-- Records scan.done and scan.failed for the results that weir.settle has just
-- inserted for p_target_ids, all of which have finished_at = p_finished_at.
CREATE OR REPLACE FUNCTION weir.record_scan_events(p_target_ids bigint[], p_finished_at timestamptz) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    INSERT INTO weir.event_outbox (destination, type, data)
    SELECT d.name, e.type, weir.describe_image(t.source, t.target) || jsonb_strip_nulls(jsonb_build_object(
        'scanner', t.scanner, 'attempt', r.attempt, 'report_sha256', (SELECT p.sha256 FROM weir.reports p WHERE p.id = r.report_id)))
    FROM weir.target_queue t
    JOIN weir.results r ON r.target_id BETWEEN t.id AND t.id AND r.finished_at = p_finished_at
    CROSS JOIN LATERAL (SELECT CASE WHEN r.outcome = 'done' THEN 'scan.done' WHEN t.status = 'failed' THEN 'scan.failed' END AS type) e
    JOIN weir.destinations d ON e.type = ANY (d.event_types)
    WHERE t.id = ANY (p_target_ids);
END $$;

-- Records finding.new for findings of a scan that ended at p_found_at. A destination
-- that was added later gets no event, so adding one does not replay an indexing backlog.
CREATE OR REPLACE FUNCTION weir.record_finding_events(p_target_id bigint, p_finding_ids integer[], p_found_at timestamptz) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    WITH image AS MATERIALIZED (
        SELECT weir.describe_image(t.source, t.target) || jsonb_build_object('scanner', t.scanner) AS fields
        FROM weir.target_queue t WHERE t.id = p_target_id
    )
    INSERT INTO weir.event_outbox (destination, type, data)
    SELECT d.name, 'finding.new', (SELECT i.fields FROM image i) || jsonb_build_object(
        'id', f.advisory, 'aliases', f.aliases[:10], 'package', f.package, 'version', f.version, 'fixed_version', f.fixed_version,
        'severity', (ARRAY['unknown', 'negligible', 'low', 'medium', 'high', 'critical'])[f.severity + 1])
    FROM weir.destinations d
    JOIN weir.findings f ON f.id = ANY (p_finding_ids) AND f.severity >= d.min_severity
    WHERE 'finding.new' = ANY (d.event_types) AND d.created_at <= p_found_at;
END $$;
