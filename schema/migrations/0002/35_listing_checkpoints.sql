-- An anchor's unfinished listing, or the manifests that its last listing failed to read.
-- Only the holder of the anchor's lease writes these tables.
CREATE TABLE weir.listing_checkpoints (
    anchor_id bigint PRIMARY KEY,
    -- resolver.checkpoint as JSON.
    state json NOT NULL
) WITH (fillfactor = 50);

-- The tag names that an unfinished listing has received, in chunks.
CREATE TABLE weir.listed_tags (
    anchor_id bigint REFERENCES weir.listing_checkpoints ON DELETE CASCADE,
    chunk_index integer,
    tags text[] NOT NULL,
    PRIMARY KEY (anchor_id, chunk_index)
);

-- Hash of the settings and credentials under which the listing failed.
ALTER TABLE weir.listings ADD COLUMN settings_hash text;

DROP FUNCTION IF EXISTS weir.begin_tags;
