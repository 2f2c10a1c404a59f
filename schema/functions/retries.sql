-- Ends a retry lease and keeps the work. It is due immediately if p_wait is null, and
-- otherwise after p_wait or its backoff, whichever is longer. Returns whether the
-- lease was the caller's.
CREATE OR REPLACE FUNCTION weir.release_retry(p_id bigint, p_owner text, p_token text, p_category text, p_status integer, p_wait interval,
    p_refund boolean) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    -- A lease that no worker began counts no attempt and adds no history.
    begun boolean := p_owner <> '';
    -- An interruption, or a cooldown that prevented every request, keeps the page's previous category.
    keeps_cause boolean := p_wait IS NULL OR (p_refund AND p_category = 'cooldown');
BEGIN
    UPDATE weir.retries r
    SET owner = NULL, token = NULL, expires_at = NULL,
        attempts = r.attempts - (begun AND p_refund)::integer,
        category = CASE WHEN keeps_cause THEN coalesce(r.category, p_category) ELSE p_category END,
        http_status = CASE WHEN keeps_cause OR (p_refund AND p_category = r.category) THEN r.http_status ELSE nullif(p_status, 0) END,
        due_at = CASE WHEN p_wait IS NULL THEN now() ELSE now() + greatest(
            least(p_wait, s.retry_backoff_max), weir.backoff(r.attempts, s.retry_backoff_min, s.retry_backoff_max)) END,
        history = CASE WHEN p_refund OR NOT begun THEN r.history ELSE jsonb_path_query_array(
            r.history || jsonb_build_object(
                'attempt', r.attempts, 'at', now(), 'page', r.next_page, 'category', p_category, 'http_status', nullif(p_status, 0)),
            '$[last - 19 to last]') END
    FROM weir.sources s
    WHERE r.id = p_id AND r.owner = p_owner AND r.token = p_token AND s.name = r.source;
    RETURN FOUND;
END $$;
