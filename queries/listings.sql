-- name: ListSourcesWithDueAnchors :many
SELECT DISTINCT l.source FROM weir.open_lanes l,
LATERAL (SELECT FROM weir.ready r WHERE r.lane_id = l.id AND r.due_at <= now() ORDER BY r.due_at LIMIT 1) due
WHERE l.kind = 'anchor';

-- name: LockAnchorDispatch :exec
SELECT pg_advisory_xact_lock(hashtextextended('weir.anchor_dispatch ' || @source::text, 0));

-- name: NotifyAnchorsDue :exec
SELECT pg_notify('weir_anchors', '');

-- name: CountLeasedAnchors :one
SELECT count(*) FROM weir.leases h JOIN weir.lanes l ON l.id = h.lane_id WHERE h.anchor AND l.source = @source;

-- name: ListDueAnchorPriorities :many
SELECT DISTINCT l.priority FROM weir.open_lanes l,
LATERAL (SELECT FROM weir.ready r WHERE r.lane_id = l.id AND r.due_at <= now() ORDER BY r.due_at LIMIT 1) due
WHERE l.kind = 'anchor' AND l.source = @source;

-- name: RetryAnchorsFailedUnderOtherSettings :one
-- A null stale_before lets an unfinished listing resume.
SELECT weir.requeue(ARRAY(
    SELECT r.target_id FROM weir.lanes n
    JOIN weir.ready r ON r.lane_id = n.id AND r.due_at > now()
    JOIN weir.listings l ON l.anchor_id = r.target_id
    WHERE n.kind = 'anchor' AND n.source = @source::text AND l.category IS NOT NULL AND l.settings_hash IS DISTINCT FROM @settings_hash::text
), NULL)::bigint;

-- name: GetListingState :one
SELECT source::text, target::text, priority::integer, attempts::integer, is_runnable::boolean, config_version::bigint,
       coalesce(stale_before, 'epoch')::timestamptz AS stale_before, coalesce(now() - missing_since, '0')::interval AS missing_duration,
       coalesce(checkpoint::text, '')::text AS checkpoint, now()::timestamptz AS now,
       is_excluded::boolean, is_unlisted::boolean, is_temporary::boolean, push_digest::text, push_retries_left::integer
FROM weir.get_listing_state(@anchor_id::bigint, (@token::text)::uuid);

-- name: AdmitAnchorDigests :exec
SELECT weir.admit_anchor_digests(@anchor_id::bigint, (@token::text)::uuid, @targets::text[], @image_platforms::text[]);

-- name: RecordListing :exec
INSERT INTO weir.listings AS l (anchor_id, listed_at, category, http_status, settings_hash, cut, completed_at, missing_since)
VALUES (@anchor_id, now(), nullif(@category::text, ''), nullif(@http_status::integer, 0), nullif(@settings_hash::text, ''), @truncated::boolean,
        CASE WHEN @category::text = '' THEN now() END, CASE WHEN @is_missing::boolean THEN now() END)
ON CONFLICT (anchor_id) DO UPDATE
SET listed_at = excluded.listed_at,
    category = excluded.category,
    http_status = excluded.http_status,
    settings_hash = excluded.settings_hash,
    cut = excluded.cut,
    completed_at = coalesce(excluded.completed_at, l.completed_at),
    missing_since = coalesce(CASE WHEN NOT @reset_missing_since::boolean THEN l.missing_since END, excluded.missing_since);

-- name: SettleListing :exec
SELECT weir.settle(true, ARRAY[@anchor_id::bigint], ARRAY[(@token::text)::uuid], ARRAY[@outcome::text], '{}', ARRAY[@delay::interval]);
