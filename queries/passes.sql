-- name: CountPassPage :exec
UPDATE weir.passes SET pages = pages + 1, added = added + @added, requests = @requests WHERE id = @id;

-- How many of the anchors were in target_queue, in any status, at the given time.
-- name: CountKnownAnchors :one
SELECT count(*) FROM weir.target_queue t
WHERE t.target = ANY (@targets::text[]) AND t.source = @source AND t.platform = @platform AND t.kind = 'anchor'
  AND t.created_at < @before;

-- name: ListPasses :many
SELECT * FROM weir.passes
WHERE id > @after_id AND @source::text IN ('', source) AND @query::text IN ('', query) AND @outcome::text IN ('', outcome)
ORDER BY id LIMIT @max_rows;

-- BETWEEN keeps query in the order, so that the planner cannot scan the primary key instead.
-- name: ListLastPasses :many
SELECT p.* FROM weir.source_queries q, LATERAL (
    SELECT * FROM weir.passes l WHERE l.source = q.source AND l.query BETWEEN q.query AND q.query ORDER BY l.query DESC, l.id DESC LIMIT 1
) p;

-- Keeps running passes, and the last pass of each configured query.
-- name: PrunePasses :execrows
DELETE FROM weir.passes WHERE id IN (
    SELECT p.id FROM weir.passes p
    WHERE (p.finished_at < now() - @keep::interval OR p.id <= (SELECT max(id) FROM weir.passes) - @keep_rows::bigint)
      AND p.outcome <> 'running'
      AND (EXISTS (SELECT FROM weir.passes l WHERE l.source = p.source AND l.query = p.query AND l.id > p.id)
           OR NOT EXISTS (SELECT FROM weir.source_queries q WHERE q.source = p.source AND q.query = p.query))
    LIMIT @max_rows);
