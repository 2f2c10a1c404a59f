CREATE SCHEMA weir; -- For sqlc only: Migrate creates the schema before any migration runs.
