-- name: SaveCheckpoint :exec
INSERT INTO weir.listing_checkpoints (anchor_id, state) VALUES (@anchor_id, @state)
ON CONFLICT (anchor_id) DO UPDATE SET state = excluded.state;

-- name: DeleteCheckpoint :exec
DELETE FROM weir.listing_checkpoints WHERE anchor_id = @anchor_id;

-- name: InsertListedTags :exec
INSERT INTO weir.listed_tags (anchor_id, chunk_index, tags) VALUES (@anchor_id, @chunk_index, @tags);

-- name: GetListedTags :one
SELECT tags FROM weir.listed_tags WHERE anchor_id = @anchor_id AND chunk_index = @chunk_index;
