-- Whether the source has an unexpired pass or retry lease.
CREATE OR REPLACE FUNCTION weir.discovery_is_busy(source text) RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM weir.rotations r WHERE r.source = $1 AND r.expires_at > clock_timestamp())
        OR EXISTS (SELECT FROM weir.retries r WHERE r.source = $1 AND r.token IS NOT NULL AND r.expires_at > clock_timestamp())
$$;

-- Releases the expired pass and retry leases of one source, or of all if p_source is null.
-- It skips locked rows, which the next call releases.
CREATE OR REPLACE FUNCTION weir.expire_discovery_leases(p_source text) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    l record;
BEGIN
    FOR l IN
        SELECT r.source, r.owner, r.token FROM weir.rotations r
        WHERE r.expires_at <= clock_timestamp() AND (p_source IS NULL OR r.source = p_source) FOR UPDATE SKIP LOCKED
    LOOP
        PERFORM weir.release_pass(l.source, l.owner, l.token, 'lease_expired', 0, 0, false);
    END LOOP;
    FOR l IN
        SELECT r.id, r.owner, r.token FROM weir.retries r
        WHERE r.token IS NOT NULL AND r.expires_at <= clock_timestamp() AND (p_source IS NULL OR r.source = p_source) FOR UPDATE SKIP LOCKED
    LOOP
        PERFORM weir.release_retry(l.id, l.owner, l.token, 'lease_expired', 0, NULL, false);
    END LOOP;
END $$;

-- Returns the running sources among p_sources that have a pass or a retry due. p_pass_intervals holds
-- their pass intervals. Every tick calls it, so its plans are cached.
CREATE OR REPLACE FUNCTION weir.discovery_due(p_sources text[], p_pass_intervals interval[]) RETURNS text[] LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET jit = off
AS $$
BEGIN
    RETURN ARRAY(
        SELECT s.name FROM unnest(p_sources, p_pass_intervals) c (name, pass_interval) JOIN weir.sources s ON s.name = c.name
        WHERE s.running AND (
            EXISTS (SELECT FROM weir.due_pass(s.name, c.pass_interval))
            OR EXISTS (SELECT FROM weir.retry_work w WHERE w.source = s.name AND w.due_at <= now() AND w.status = 'pending')));
END $$;
