-- The delay after the p_attempt-th failure: exponential from p_min, with up to
-- 25% jitter, and at most p_max.
CREATE OR REPLACE FUNCTION weir.backoff(p_attempt integer, p_min interval, p_max interval) RETURNS interval LANGUAGE sql AS $$
    SELECT make_interval(secs => greatest(date_part('epoch', p_min), least(
        date_part('epoch', p_max) * (1 - random() / 4),
        date_part('epoch', p_min) * 2 ^ least(p_attempt - 1, 60) * (1 + random() / 4))))
$$;

-- The status of a row after its p_attempt-th attempt ended in 'retry' or 'expired'. A first
-- expiry usually means that the worker failed, not the target, so it has no backoff. Anchors
-- have no attempt limit.
CREATE OR REPLACE FUNCTION weir.after_failure(p_source text, p_anchor boolean, p_attempt integer, p_outcome text, p_delay interval,
    OUT status text, OUT delay interval)
LANGUAGE plpgsql AS $$
DECLARE
    s weir.sources;
BEGIN
    SELECT * INTO s FROM weir.sources WHERE name = p_source;
    IF NOT p_anchor AND p_attempt >= s.max_attempts THEN
        status := 'failed';
    ELSIF p_outcome = 'expired' AND p_attempt = 1 THEN
        status := 'pending';
    ELSE
        status := 'deferred';
        delay := greatest(p_delay, weir.backoff(p_attempt - (p_outcome = 'expired')::integer,
            CASE WHEN p_anchor THEN s.retry_backoff_min ELSE s.scan_backoff_min END,
            CASE WHEN p_anchor THEN s.retry_backoff_max ELSE s.scan_backoff_max END));
    END IF;
END $$;
