-- What every node must agree on before it sends a provider anything.

-- One token bucket and one cooldown per provider.
CREATE TABLE weir.budgets (
    host text PRIMARY KEY,
    -- The configured requests_per_minute at the last grant.
    per_minute integer NOT NULL CONSTRAINT budget_is_positive CHECK (per_minute > 0),
    -- The provider's own X-RateLimit-Limit. It lapses unless a reply repeats it.
    announced_limit integer NOT NULL DEFAULT 0,
    announced_until timestamptz NOT NULL DEFAULT 'epoch',
    -- What was left in the bucket at granted_at. A new bucket has had since 1970 to fill.
    tokens double precision NOT NULL DEFAULT 0 CONSTRAINT budget_is_not_overdrawn CHECK (tokens >= 0),
    granted_at timestamptz NOT NULL DEFAULT 'epoch',
    -- Grants to discovery since the last one to the resolver, counted up to 3.
    discovery_streak integer NOT NULL DEFAULT 0,
    -- Grants in the clock minute of granted_at, and in the minute before it.
    used_this_minute bigint NOT NULL DEFAULT 0,
    used_last_minute bigint NOT NULL DEFAULT 0,
    cooldown_until timestamptz NOT NULL DEFAULT 'epoch'
) WITH (fillfactor = 10);

-- A credential that must not be tried before blocked_until: a node is logging in with
-- it, or the provider refused it. No secret can be recovered from the fingerprint.
CREATE TABLE weir.logins (
    host text NOT NULL,
    fingerprint text NOT NULL,
    refused boolean NOT NULL,
    blocked_until timestamptz NOT NULL,
    PRIMARY KEY (host, fingerprint)
);
