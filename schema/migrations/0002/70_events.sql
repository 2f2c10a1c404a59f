-- Events for the destinations in the config's notifications section.

CREATE TABLE weir.destinations (
    name text COLLATE "C" PRIMARY KEY,
    event_types text[] NOT NULL,
    -- A weirtype.Severity.Rank. It filters finding.new.
    min_severity integer NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- No delivery starts before this time.
    next_attempt_at timestamptz NOT NULL DEFAULT now(),
    -- Consecutive failed attempts.
    failure_count integer NOT NULL DEFAULT 0
);

-- One row per undelivered event and destination, inserted in the transaction that
-- causes the event. A foreign key would make every settle lock the destination.
CREATE TABLE weir.event_outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    due_at timestamptz NOT NULL DEFAULT now(),
    -- The webhook-id of every attempt.
    message_id uuid NOT NULL DEFAULT gen_random_uuid(),
    failure_count integer NOT NULL DEFAULT 0,
    destination text COLLATE "C" NOT NULL,
    type text COLLATE "C" NOT NULL,
    data jsonb NOT NULL,
    -- Why the last attempt failed. It never contains the URL or the response body.
    failure text
) WITH (autovacuum_vacuum_scale_factor = 0.01);
CREATE INDEX event_outbox_by_due_time ON weir.event_outbox (destination, due_at, id);
CREATE INDEX event_outbox_failures ON weir.event_outbox (destination, due_at) WHERE failure IS NOT NULL;

-- Sources that are stalled now, so that each stall is announced once.
CREATE TABLE weir.source_stalls (
    source text NOT NULL,
    -- The health check that fails.
    check_name text NOT NULL,
    since timestamptz NOT NULL DEFAULT now(),
    is_announced boolean NOT NULL DEFAULT false,
    PRIMARY KEY (source, check_name)
);
