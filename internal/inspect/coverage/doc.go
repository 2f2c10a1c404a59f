// Package coverage reports what has been scanned, and every gap.
//
// The SQL function weir.coverage_lines (schema/functions/coverage.sql) classifies every
// image and repository; queries.go classifies the configured queries. [ListLines] and
// [Summarize] read only those two, so every front end shows the same figures.
//
// A report reads its query lines first, and then pages of whole repositories, each in
// one snapshot. Work moves only from a query to a repository and within a repository,
// so no concurrent transition can hide an image that existed when the report started.
// No connection is held while the caller consumes a page.
package coverage
