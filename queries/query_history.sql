-- name: RecordQueryHistory :exec
INSERT INTO weir.query_history (source, platform, query)
SELECT s.name, s.platform, unnest(@queries::text[]) FROM weir.sources s WHERE s.name = @source::text
ON CONFLICT DO NOTHING;
