-- At most one row: how far the search for digests that lack a scanner's row has come.
CREATE TABLE weir.backfill (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    -- Rises with every fresh start, which work on an earlier one must not advance.
    round bigint NOT NULL DEFAULT 1,
    after_id bigint NOT NULL,
    last_id bigint NOT NULL
);
