-- Sums in buckets of step, starting at since, which is a whole minute. An empty source matches all.
-- name: SumActivity :many
SELECT date_bin(@step::interval, minute, @since::timestamptz)::timestamptz AS start,
       sum(found)::bigint AS found, sum(resolved)::bigint AS resolved, sum(scanned)::bigint AS scanned
FROM weir.activity
WHERE minute >= @since::timestamptz AND @source::text IN ('', source)
GROUP BY 1
ORDER BY 1;
