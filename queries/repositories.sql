-- name: MarkRepositoriesListed :exec
SELECT weir.mark_repositories_listed(@source::text, @repositories::text[]);

-- name: MarkRepositoriesUnlisted :exec
SELECT weir.mark_repositories_unlisted(@source::text, @query::text, @prefix::text, @started_at::timestamptz, @listed::text[]);

-- name: SetExcludePattern :exec
SELECT weir.set_exclude_pattern(@source::text, nullif(@pattern::text, ''));

-- name: RecordExcludedRepositories :exec
INSERT INTO weir.excluded_repositories (repository, source) SELECT unnest(@repositories::text[]), @source::text ON CONFLICT DO NOTHING;

-- name: CountExcludedRepositories :one
-- The ranges are of repository keys. A repository matches expression if one of its lines would.
SELECT count(*) FROM weir.excluded_repositories e JOIN weir.sources s ON s.name = e.source
WHERE (cardinality(@sources::text[]) = 0 OR e.source = ANY (@sources::text[])) AND s.configured
  AND e.repository ~ s.exclude_pattern AND e.repository || E'\n\n\n' ~ @expression::text
  AND EXISTS (SELECT FROM (SELECT unnest(@lows::text[]) AS low, unnest(@highs::text[]) AS high) k
              WHERE e.repository || '@' >= k.low AND e.repository || '@' < k.high);
