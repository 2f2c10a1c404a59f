-- name: ListSourceNames :many
-- Includes removed sources, whose rows remain.
SELECT name FROM weir.sources ORDER BY name;

-- name: ListScannerNames :many
-- Includes removed scanners, whose rows remain.
SELECT name FROM weir.scanners
UNION
SELECT scanner FROM weir.lanes WHERE scanner <> ''
ORDER BY name;
