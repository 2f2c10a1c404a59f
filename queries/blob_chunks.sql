-- name: InsertBlobChunk :exec
INSERT INTO weir.blob_chunks (blob_key, chunk_index, data) VALUES ((@blob_key::text)::uuid, @chunk_index, @data);

-- name: GetBlobChunk :one
SELECT data FROM weir.blob_chunks WHERE blob_key = (@blob_key::text)::uuid AND chunk_index = @chunk_index;

-- name: DeleteBlobChunks :exec
DELETE FROM weir.blob_chunks WHERE blob_key = (@blob_key::text)::uuid;
