-- The tag anchors for which a push event has arrived.
CREATE TABLE weir.pushed_tags (
    anchor_id bigint PRIMARY KEY,
    -- How many more times the resolver reads the tag while it is missing or differs from digest.
    retries_left integer NOT NULL,
    -- True unless the tag was also enqueued. A temporary anchor is resolved once per push;
    -- its repository's listing refreshes, filters and covers the tag.
    is_temporary boolean NOT NULL,
    -- From the last event. Empty if the sender gives none.
    digest text NOT NULL
) WITH (fillfactor = 70);

-- Events and rejected requests by outcome. Shards keep concurrent requests off one row.
CREATE TABLE weir.webhook_counts (
    source text NOT NULL,
    outcome text NOT NULL,
    shard integer NOT NULL,
    event_count bigint NOT NULL,
    last_at timestamptz NOT NULL,
    -- The last sender, or for the outcome 'rejected' the last cause.
    detail text NOT NULL,
    PRIMARY KEY (source, outcome, shard)
) WITH (fillfactor = 30);
