-- name: SetMissingCredentials :exec
WITH found AS (
    DELETE FROM weir.missing_credentials c WHERE c.node = @node::text AND c.source <> ALL (@sources::text[])
)
INSERT INTO weir.missing_credentials AS m (node, source, remedy)
SELECT @node::text, unnest(@sources::text[]), unnest(@remedies::text[])
ON CONFLICT (node, source) DO UPDATE SET remedy = excluded.remedy WHERE m.remedy <> excluded.remedy;

-- name: ListMissingCredentials :many
SELECT m.source, m.node, m.remedy
FROM weir.missing_credentials m JOIN weir.nodes n ON n.id = m.node
WHERE n.seen_at > now() - @node_timeout::interval
ORDER BY m.source, m.node;

-- Whether a live node other than @node reports no missing credentials for the source.
-- name: OtherNodeHasCredentials :one
SELECT EXISTS (
    SELECT FROM weir.nodes n
    WHERE n.id <> @node::text AND n.seen_at > now() - @node_timeout::interval
      AND NOT EXISTS (SELECT FROM weir.missing_credentials m WHERE m.node = n.id AND m.source = @source::text));
