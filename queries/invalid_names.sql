-- name: RecordInvalidNames :exec
INSERT INTO weir.invalid_names (source, query, name) SELECT @source::text, @query::text, unnest(@names::text[])
ON CONFLICT (source, query, name) DO UPDATE SET seen_at = excluded.seen_at;

-- name: DeleteUnlistedInvalidNames :exec
DELETE FROM weir.invalid_names WHERE source = @source AND query = @query AND seen_at < @listing_started_at;

-- name: PruneInvalidNames :exec
DELETE FROM weir.invalid_names n WHERE NOT EXISTS (SELECT FROM weir.source_queries q WHERE q.source = n.source AND q.query = n.query);
