-- name: CreateBudget :exec
INSERT INTO weir.budgets (host, per_minute) VALUES (@host, @per_minute)
ON CONFLICT (host) DO NOTHING;

-- name: GrantRequests :one
-- Takes up to requested_count tokens for one purpose, or none during a cooldown.
--
-- With a budget of n, the bucket holds 1 + n/20 and is refilled with 19/20 of n per 61
-- seconds. No 60-second window therefore has more than n requests, even if they take a
-- second to arrive, and a backlog uses 93% of n.
--
-- Discovery has priority for three grants, then the resolver for one. The purpose without
-- priority leaves a reserve in the bucket, so it loses any race for the next token but
-- is not slowed when it is the only caller.
--
-- A grant commits asynchronously: a crash loses the grants of a fraction of a second.
WITH locked AS MATERIALIZED (
    SELECT b.* FROM weir.budgets b WHERE b.host = @host FOR NO KEY UPDATE
), clock AS MATERIALIZED (
    SELECT clock_timestamp() AS at, set_config('synchronous_commit', 'off', true) AS unused FROM locked
), allowance AS (
    SELECT l.*, c.at,
        CASE WHEN l.announced_until > c.at THEN l.announced_limit ELSE 0 END AS announced,
        least(@per_minute::integer, CASE WHEN l.announced_until > c.at THEN l.announced_limit END)::float8 AS n,
        floor(extract(epoch FROM c.at) / 60) - floor(extract(epoch FROM l.granted_at) / 60) AS minutes_on
    FROM locked l, clock c
), bucket AS (
    SELECT a.*, a.n * 0.95 / 61 AS rate,
        least(1 + a.n / 20, a.tokens + a.n * 0.95 / 61 * greatest(extract(epoch FROM a.at - a.granted_at)::float8, 0)) AS level,
        CASE WHEN @discovery::boolean = (a.discovery_streak < 3) THEN 0 ELSE least(1, a.n / 40) END AS reserve
    FROM allowance a
), decision AS (
    SELECT k.*,
        CASE WHEN k.cooldown_until > k.at THEN 0
            ELSE greatest(least(@requested_count::integer, floor(k.level - k.reserve)), 0) END::integer AS granted
    FROM bucket k
), updated AS (
    UPDATE weir.budgets u
    SET per_minute = @per_minute::integer,
        tokens = d.level - d.granted,
        granted_at = d.at,
        discovery_streak = CASE WHEN @discovery::boolean THEN least(d.discovery_streak + d.granted, 3) ELSE 0 END,
        used_this_minute = d.granted + CASE d.minutes_on WHEN 0 THEN d.used_this_minute ELSE 0 END,
        used_last_minute = CASE d.minutes_on WHEN 0 THEN d.used_last_minute WHEN 1 THEN d.used_this_minute ELSE 0 END
    FROM decision d
    WHERE u.host = d.host AND d.granted > 0
)
SELECT r.granted::integer AS granted,
    r.announced::integer AS announced_limit,
    greatest(r.cooldown_until - r.at, interval '0')::interval AS cooldown,
    -- Until the next whole token, since the priority may have changed by then; or until the reserve is covered.
    ((CASE WHEN r.level - r.granted < 1 THEN 1 ELSE 1 + r.reserve END - (r.level - r.granted)) / r.rate)::float8 AS seconds_to_next
FROM decision r;

-- name: StartCooldown :exec
-- A cooldown is never shortened.
UPDATE weir.budgets SET cooldown_until = greatest(cooldown_until, now() + @wait::interval)
WHERE host = @host;

-- name: AnnounceLimit :exec
UPDATE weir.budgets SET announced_limit = @announced_limit, announced_until = now() + interval '10 minutes'
WHERE host = @host;

-- name: ListBudgets :many
-- Recent use is interpolated from the two clock minutes that the last 60 seconds span.
SELECT b.host, b.per_minute,
    least(b.per_minute, CASE WHEN b.announced_until > now() THEN b.announced_limit END)::integer AS budget,
    round(CASE floor(c.minute) - floor(extract(epoch FROM b.granted_at) / 60)
        WHEN 0 THEN b.used_this_minute + b.used_last_minute * (1 - c.minute % 1)
        WHEN 1 THEN b.used_this_minute * (1 - c.minute % 1)
        ELSE 0 END)::bigint AS used,
    b.cooldown_until, (b.cooldown_until > now())::boolean AS cooling,
    (SELECT count(*) FROM weir.logins l WHERE l.host = b.host AND l.refused AND l.blocked_until > now()) AS rejected_credential_count
FROM weir.budgets b, (SELECT extract(epoch FROM clock_timestamp()) / 60 AS minute) c
ORDER BY b.host;
