// Package queries holds Weir's SQL, one file per table, and the Go that sqlc
// generates from it. Run `make generate` after changing a .sql file.
package queries
