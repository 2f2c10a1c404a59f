-- The owners of the first p_limit unexpired leases on digests, and the sources that
-- they are scanning. An index scan skips the empty pages that a burst leaves.
CREATE OR REPLACE FUNCTION weir.lease_holders(p_limit integer)
RETURNS TABLE (scanner text, owner text, leases bigint, reserved bigint, oldest_claim timestamptz, newest_claim timestamptz, scanning text[])
LANGUAGE sql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
    SELECT n.scanner, h.owner, count(*), count(*) FILTER (WHERE h.reserved), min(h.claimed_at), max(h.claimed_at),
           array_agg(DISTINCT n.source) FILTER (WHERE NOT h.reserved)
    FROM (
        SELECT l.lane_id, l.owner, l.reserved, l.claimed_at FROM weir.leases l
        WHERE l.expires_at > now() AND NOT l.anchor ORDER BY l.target_id LIMIT p_limit
    ) h
    JOIN weir.lanes n ON n.id = h.lane_id
    GROUP BY n.scanner, h.owner
$$;
