package cli

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/schema"
)

// openPool returns a pool on Weir's database, which must be at this build's schema
// version. The pool is closed when the command ends.
func (a *app) openPool(ctx context.Context) (*pgxpool.Pool, error) {
	pool, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	return pool, schema.Check(ctx, pool)
}

// connect is openPool without the version check. With no URL it attaches to the
// private database, or returns an error with the command that starts it.
func (a *app) connect(ctx context.Context) (*pgxpool.Pool, error) {
	url, err := a.getDatabaseURL()
	if err != nil {
		return nil, err
	}
	pool, err := postgres.Open(ctx, url, postgres.PrepareSessions)
	if err != nil {
		return nil, err
	}
	a.atExit(func() { postgres.Close(pool) })
	return pool, nil
}

// getDatabaseURL returns --database-url, or else the URL of the running private database.
func (a *app) getDatabaseURL() (string, error) {
	if a.databaseURL != "" {
		return a.databaseURL, nil
	}
	dir, err := a.getDataDirectory()
	if err != nil {
		return "", err
	}
	return embedded.Attach(dir)
}

// startPrivateDatabase runs the private database until the command ends, and returns its URL.
func (a *app) startPrivateDatabase(ctx context.Context, options embedded.Options) (string, error) {
	dir, err := a.getDataDirectory()
	if err != nil {
		return "", err
	}
	options.Logger = a.log
	server, err := embedded.Start(ctx, dir, options)
	if err != nil {
		return "", err
	}
	a.atExit(func() {
		if err := server.Stop(); err != nil {
			a.log.Warn("the private database did not stop cleanly", "error", err)
		}
	})
	return server.URL(), nil
}

// getDataDirectory returns the directory of the private database.
func (a *app) getDataDirectory() (string, error) {
	if a.dataDir != "" {
		return a.dataDir, nil
	}
	return embedded.DefaultDir()
}
