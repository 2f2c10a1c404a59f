-- Indexes for coverage and search. Each partial index repeats its expression in its
-- predicate, so that a statement without that expression cannot be planned on it.

-- The repository of a reference, followed by '@'. Every digest target of the
-- repository has this prefix, so one key range holds its anchors, tags, pins and digests.
CREATE FUNCTION weir.repository_key(reference text) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN regexp_replace(split_part(reference, '@', 1), ':[^:/]*$', '') || '@';

CREATE INDEX anchors_by_repository ON weir.target_queue (weir.repository_key(target))
WHERE kind = 'anchor' AND weir.repository_key(target) IS NOT NULL;
CREATE INDEX tags_by_repository ON weir.tags ((repository || '@')) WHERE until IS NULL AND repository || '@' IS NOT NULL;
CREATE INDEX pins_by_repository ON weir.pins ((repository || '@')) WHERE repository || '@' IS NOT NULL;

-- Few distinct keys, so deduplication keeps this index small.
CREATE INDEX target_queue_by_query ON weir.target_queue (hashtext(query)) WHERE hashtext(query) IS NOT NULL;

-- The last path component of a repository, for a search without the namespace.
CREATE INDEX anchors_by_basename ON weir.target_queue (split_part(target, '/', -1))
WHERE kind = 'anchor' AND split_part(target, '/', -1) IS NOT NULL;
CREATE INDEX pins_by_basename ON weir.pins (split_part(repository, '/', -1), repository) WHERE split_part(repository, '/', -1) IS NOT NULL;
CREATE INDEX pins_by_digest ON weir.pins ((digest || '')) WHERE digest || '' IS NOT NULL;

-- A row's latest result is one index probe, whatever the length of its history.
DROP INDEX weir.results_by_target;
CREATE INDEX results_by_target ON weir.results (target_id, finished_at);
