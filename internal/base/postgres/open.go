// Package postgres opens connection pools with Weir's settings.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultMaxConns       = 16
	defaultConnectTimeout = 10 * time.Second
)

// Open connects to url and checks that the server responds. Settings in the URL
// override Weir's defaults, except default_query_exec_mode.
func Open(ctx context.Context, url string, options ...func(*pgxpool.Config)) (*pgxpool.Pool, error) {
	cfg, err := pgxpool.ParseConfig(url)
	settings, settingsErr := pgconn.ParseConfig(url) // keeps the parameters that pgxpool consumes
	if err != nil || settingsErr != nil {
		// pgx quotes the URL, and cannot always find the password in a malformed one.
		return nil, errors.New("the database URL is not valid; it looks like postgres://user:password@host:5432/database")
	}
	// Unnamed statements pass through a transaction pooler, and are planned for the
	// tables' current sizes. pgx's exec and simple_protocol modes cannot send JSON parameters.
	cfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	cfg.PrepareConn = prepareWhenBusy
	if _, isSet := settings.RuntimeParams["pool_max_conns"]; !isSet {
		cfg.MaxConns = defaultMaxConns
	}
	if cfg.ConnConfig.ConnectTimeout == 0 {
		cfg.ConnConfig.ConnectTimeout = defaultConnectTimeout
	}
	if _, set := cfg.ConnConfig.RuntimeParams["application_name"]; !set {
		cfg.ConnConfig.RuntimeParams["application_name"] = "weir"
	}
	for _, option := range options {
		option(cfg)
	}
	if err := configurePooler(cfg); err != nil {
		return nil, err
	}

	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("reach the database: %w", err)
	}
	return pool, nil
}
