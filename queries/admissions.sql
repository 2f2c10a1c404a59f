-- name: Admit :one
SELECT added::bigint, cold::bigint, raised::bigint, total::bigint
FROM weir.admit(@source::text, nullif(@platform::text, ''), @kind::text, nullif(@query::text, ''), @priority::integer, @targets::text[],
                p_is_temporary => @is_temporary::boolean);

-- name: Adopt :one
SELECT weir.adopt(@source::text, @query::text, @targets::text[])::integer;

-- name: Enqueue :one
SELECT added::bigint, cold::bigint, raised::bigint, total::bigint
FROM weir.enqueue(@source::text, @kind::text, nullif(@query::text, ''), @priority::integer, @targets::text[]);

-- name: ListEnqueueSources :many
SELECT * FROM weir.enqueue_sources ORDER BY name;

-- name: ListConfiguredSourceNames :many
SELECT name FROM weir.sources WHERE configured ORDER BY name;
