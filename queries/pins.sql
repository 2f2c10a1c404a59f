-- name: ListKnownImages :many
SELECT image_digest::text AS digest, image_platform::text AS platform, coalesce(skip, '')::text AS skip
FROM weir.list_known_images(@source::text, @repository::text, @digest::text);

-- name: RecordDigestImages :exec
SELECT weir.record_digest_images(@source::text, @repository::text, @digest::text,
                                 @image_digests::text[], @image_platforms::text[], @skips::text[]);

-- name: AdmitDigestAnchors :one
SELECT weir.admit_digest_anchors(@max_rows::integer)::integer;

-- Returns the targets whose manual pin was ended. An empty source selects every source.
-- name: EndManualPins :many
UPDATE weir.pins p SET until = now()
FROM (SELECT unnest(@targets::text[]) AS target) u
WHERE p.repository = split_part(u.target, '@', 1) AND p.digest = split_part(u.target, '@', 2)
  AND @source::text IN ('', p.source) AND p.holder = 'manual' AND p.until = 'infinity'
RETURNING u.target::text;
