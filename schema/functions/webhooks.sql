-- Delays a requeued anchor until 2 seconds after p_settled_at. An event without a digest
-- cannot be recognized as a repeat, so this bounds the requests that a burst causes.
CREATE OR REPLACE FUNCTION weir.debounce_anchor(p_id bigint, p_settled_at timestamptz) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    v_due_at timestamptz := p_settled_at + interval '2 seconds';
    anchor weir.target_queue;
BEGIN
    SELECT * INTO anchor FROM weir.target_queue t WHERE t.id = p_id;
    UPDATE weir.ready r SET due_at = v_due_at
    WHERE (r.lane_id, r.due_at, r.target_id) = (anchor.lane_id, anchor.due_at, p_id) AND anchor.due_at < v_due_at;
    IF FOUND THEN
        UPDATE weir.target_queue SET due_at = v_due_at WHERE id = p_id;
    END IF;
END $$;

-- Handles a push or delete event, and returns its weirtype.WebhookOutcome. p_query is the
-- first configured query that matches p_repository, or null. p_is_filtered means that the
-- source's tag patterns reject p_tag. Only a delete may have an empty p_tag.
CREATE OR REPLACE FUNCTION weir.admit_registry_event(
    p_source text, p_repository text, p_tag text, p_digest text, p_is_delete boolean, p_query text, p_is_filtered boolean
) RETURNS text LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    push_priority CONSTANT integer := 25;
    v_target text := p_repository || ':' || p_tag;
    v_query text := p_query;
    settings weir.sources;
    repository_anchor weir.target_queue;
    tag_anchor weir.target_queue;
    last_push weir.pushed_tags;
    is_repository_selected boolean := p_query IS NOT NULL;
    is_tag_enqueued boolean;
BEGIN
    SELECT * INTO STRICT settings FROM weir.sources s WHERE s.name = p_source AND s.configured;
    IF p_repository ~ settings.exclude_pattern THEN
        RETURN 'excluded';
    END IF;
    -- Requests lock their anchors in several statements, so two at a time could deadlock.
    PERFORM pg_advisory_xact_lock(hashtextextended('weir.webhooks ' || p_source, 0));
    SELECT * INTO repository_anchor FROM weir.target_queue t
    WHERE (t.target, t.source, t.platform, t.kind) = (p_repository, p_source, settings.platform, 'anchor');
    SELECT * INTO tag_anchor FROM weir.target_queue t
    WHERE (t.target, t.source, t.platform, t.kind) = (v_target, p_source, settings.platform, 'anchor');
    SELECT * INTO last_push FROM weir.pushed_tags p WHERE p.anchor_id = tag_anchor.id;

    IF repository_anchor.id IS NOT NULL AND NOT weir.is_retired(p_source, settings.platform, 'anchor', repository_anchor.query) THEN
        is_repository_selected := true;
        v_query := repository_anchor.query;
    END IF;
    is_tag_enqueued := tag_anchor.id IS NOT NULL AND last_push.is_temporary IS NOT TRUE
                       AND NOT weir.is_retired(p_source, settings.platform, 'anchor', tag_anchor.query);
    IF 'cold' IN (repository_anchor.status, tag_anchor.status) THEN
        RETURN 'cold';
    ELSIF NOT is_repository_selected AND NOT is_tag_enqueued THEN
        RETURN 'unmatched';
    ELSIF p_is_filtered AND NOT p_is_delete AND NOT is_tag_enqueued THEN
        RETURN 'filtered';
    ELSIF p_is_delete AND repository_anchor.id IS NULL AND NOT is_tag_enqueued THEN
        RETURN 'ignored';
    END IF;
    IF v_query <> repository_anchor.query OR v_query <> tag_anchor.query THEN
        PERFORM weir.adopt(p_source, v_query, ARRAY[p_repository, v_target]);
    END IF;

    IF p_is_delete THEN
        PERFORM weir.requeue_anchors(p_source, ARRAY[p_repository, CASE WHEN is_tag_enqueued THEN v_target END]);
        IF repository_anchor.status <> 'pending' THEN
            PERFORM weir.debounce_anchor(repository_anchor.id, repository_anchor.updated_at);
        END IF;
        PERFORM pg_notify('weir_anchors', '');
        RETURN 'admitted';
    END IF;

    IF p_digest <> '' AND p_digest = last_push.digest AND (tag_anchor.status IN ('pending', 'deferred') OR EXISTS (
        SELECT FROM weir.tags t WHERE (t.repository, t.source, t.tag) = (p_repository, p_source, p_tag) AND t.until IS NULL AND t.digest || '' = p_digest
    )) THEN
        RETURN 'repeated';
    END IF;
    IF repository_anchor.id IS NOT NULL THEN
        PERFORM weir.mark_repositories_listed(p_source, ARRAY[p_repository]);
    ELSIF is_repository_selected THEN
        PERFORM weir.admit(p_source, NULL, 'anchor', v_query, 0, ARRAY[p_repository]);
    END IF;
    IF tag_anchor.id IS NOT NULL THEN
        PERFORM weir.requeue(ARRAY[tag_anchor.id], clock_timestamp());
    END IF;
    PERFORM weir.admit(p_source, NULL, 'anchor', v_query, push_priority, ARRAY[v_target], p_raise => true, p_is_temporary => true);
    IF p_digest = '' AND tag_anchor.status <> 'pending' THEN
        PERFORM weir.debounce_anchor(tag_anchor.id, tag_anchor.updated_at);
    END IF;

    -- 3 is the length of the resolver's pushRetryDelays.
    INSERT INTO weir.pushed_tags (anchor_id, retries_left, is_temporary, digest)
    SELECT t.id, 3, tag_anchor.id IS NULL, p_digest FROM weir.target_queue t
    WHERE (t.target, t.source, t.platform, t.kind) = (v_target, p_source, settings.platform, 'anchor')
    ON CONFLICT (anchor_id) DO UPDATE SET retries_left = excluded.retries_left, digest = excluded.digest;
    RETURN 'admitted';
END $$;
