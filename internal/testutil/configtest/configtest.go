// Package configtest publishes configurations for tests.
package configtest

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
)

// Publish parses yamlText as a config file, publishes it and returns it.
func Publish(t testing.TB, pool *pgxpool.Pool, yamlText string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(yamlText))
	require.NoError(t, err)
	_, err = configstore.Publish(t.Context(), pool, cfg)
	require.NoError(t, err)
	return cfg
}
