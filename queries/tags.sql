-- name: ListCurrentTags :many
-- The limit bounds memory and never splits a tag.
SELECT n.tag::text AS tag, t.digest, t.image_digest, t.image_platform, coalesce(t.skip, '')::text AS skip
FROM unnest(@tags::text[]) n (tag), LATERAL (
    SELECT * FROM weir.tags c WHERE c.repository = @repository::text AND c.source = @source::text AND c.tag = n.tag AND c.until IS NULL OFFSET 0) t
ORDER BY n.tag
FETCH FIRST 50000 ROWS WITH TIES;

-- name: RecordTags :exec
SELECT weir.record_tags(@source::text, @repository::text, sqlc.narg(read_at)::timestamptz,
                        @tags::text[], @digests::text[], @image_digests::text[], @image_platforms::text[], @skips::text[]);

-- name: EndTags :exec
SELECT weir.end_tags(@source::text, @repository::text, @tags::text[]);

-- name: EndUnlistedTags :exec
SELECT weir.end_unlisted_tags(@anchor_id::bigint, @source::text, @repository::text, @listed_from::timestamptz, @tags::text[], @truncated::boolean);
