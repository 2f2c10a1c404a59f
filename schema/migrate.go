// Package schema creates and upgrades everything Weir stores, River's tables
// included, inside the PostgreSQL schema "weir".
//
// A migration is a numbered directory under migrations/. Its files run in name
// order, in one transaction. It defines tables, views and trigger functions, and
// drops a function whose signature has changed.
//
// Every other SQL function has one current definition under functions/. Those
// files run in the transaction of the newest migration, so a change to one of
// them needs a new [Version].
//
// A function caches its plans for the life of a connection, and may create them
// while the tables are empty. Two conventions keep those plans correct at any
// size: the function disables sequential and bitmap scans, and it joins a batch
// to a table with "key BETWEEN x AND x", which PostgreSQL can only execute as one
// index lookup per element, in the order of the batch.
package schema

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"strconv"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// Name is the PostgreSQL schema that holds Weir's and River's tables.
const Name = "weir"

// Version is the number of the newest migration in this build.
const Version = 2

// VersionTable lists the applied migrations.
const VersionTable = Name + ".schema_version"

// MigrationLock is the key of the advisory lock that a migration or a restore holds.
const MigrationLock = 0x77656972 // "weir"

const minServerVersion = 15

// Files holds the migrations and the function definitions.
//
//go:embed migrations functions
var Files embed.FS

// ErrNotMigrated means that the database lacks migrations that this build needs.
var ErrNotMigrated = errors.New("the database does not have Weir's current tables; run `weir migrate` or start `weir serve`")

// ErrNewer means that a later release has migrated the database.
var ErrNewer = errors.New("upgrade Weir")

// Migrate brings the database up to date. Any number of processes may call it
// concurrently. It rejects a database that a newer release has migrated.
func Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	// The lock belongs to a transaction on a connection of its own, which works
	// through a transaction pooler and leaves the whole pool to the migrators.
	conn, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return fmt.Errorf("connect to migrate: %w", err)
	}
	defer conn.Close(context.WithoutCancel(ctx))

	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		// This transaction waits for other nodes and is then idle, which a role's
		// timeouts would abort, releasing the lock during the migration.
		const noTimeouts = "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0"
		if _, err := tx.Exec(ctx, noTimeouts); err != nil {
			return fmt.Errorf("prepare to migrate: %w", err)
		}
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", MigrationLock); err != nil {
			return fmt.Errorf("take the migration lock: %w", err)
		}
		if err := Check(ctx, pool); err != nil && !errors.Is(err, ErrNotMigrated) {
			return err
		}
		if err := createSchema(ctx, pool); err != nil {
			return err
		}
		if err := migrateRiver(ctx, pool); err != nil {
			return fmt.Errorf("migrate River's tables: %w", err)
		}
		if err := migrateWeir(ctx, pool); err != nil {
			return fmt.Errorf("migrate Weir's tables: %w", err)
		}
		return nil
	})
}

// Check returns nil if the database is at exactly this build's version,
// ErrNotMigrated if it is behind, and ErrNewer if it is ahead.
func Check(ctx context.Context, pool *pgxpool.Pool) error {
	var version int
	err := pool.QueryRow(ctx, "SELECT coalesce(max(version_id), 0) FROM "+VersionTable).Scan(&version)
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == pgerrcode.UndefinedTable {
		return ErrNotMigrated
	}
	switch {
	case err != nil:
		return fmt.Errorf("read the schema version: %w", err)
	case version < Version:
		return ErrNotMigrated
	case version > Version:
		return fmt.Errorf("the database has schema version %d, newer than this Weir's %d; %w", version, Version, ErrNewer)
	}
	return nil
}

// createSchema checks for the schema first, because CREATE SCHEMA IF NOT EXISTS needs the
// CREATE privilege on the database even when the schema exists.
func createSchema(ctx context.Context, pool *pgxpool.Pool) error {
	var (
		major  int
		exists bool
	)
	err := pool.QueryRow(ctx, "SELECT current_setting('server_version_num')::int / 10000, to_regnamespace($1) IS NOT NULL", Name).Scan(&major, &exists)
	switch {
	case err != nil:
		return fmt.Errorf("inspect the database: %w", err)
	case major < minServerVersion:
		return fmt.Errorf("the server is PostgreSQL %d; Weir needs %d or newer", major, minServerVersion)
	case exists:
		return nil
	}
	if _, err := pool.Exec(ctx, "CREATE SCHEMA "+Name); err != nil {
		return fmt.Errorf("create the schema %s: %w", Name, err)
	}
	return nil
}

func migrateRiver(ctx context.Context, pool *pgxpool.Pool) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: Name, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

func migrateWeir(ctx context.Context, pool *pgxpool.Pool) error {
	directories, err := fs.Glob(Files, "migrations/*")
	if err != nil {
		return err
	}
	var migrations []*goose.Migration
	for _, directory := range directories {
		version, err := strconv.ParseInt(path.Base(directory), 10, 64)
		if err != nil {
			return err
		}
		migrations = append(migrations, goose.NewGoMigration(version, &goose.GoFunc{
			RunTx: func(ctx context.Context, tx *sql.Tx) error {
				if err := runScripts(ctx, tx, directory); err != nil || version < Version {
					return err
				}
				return defineFunctions(ctx, tx)
			},
		}, nil))
	}

	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, nil,
		goose.WithTableName(VersionTable), goose.WithGoMigrations(migrations...), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

func defineFunctions(ctx context.Context, tx *sql.Tx) error {
	// A function may call one that a later file defines.
	if _, err := tx.ExecContext(ctx, "SET LOCAL check_function_bodies = off"); err != nil {
		return err
	}
	return runScripts(ctx, tx, "functions")
}

func runScripts(ctx context.Context, tx *sql.Tx, directory string) error {
	files, err := fs.Glob(Files, directory+"/*.sql")
	if err != nil {
		return err
	}
	for _, file := range files {
		script, err := Files.ReadFile(file)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, string(script)); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}
