-- Who has asked for digests lately. It is for people to read, and decides no claim.
CREATE TABLE weir.workers (
    scanner text NOT NULL,
    owner text NOT NULL,
    -- Null for a worker that takes every source.
    sources text[],
    asked_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (scanner, owner)
) WITH (fillfactor = 50);
