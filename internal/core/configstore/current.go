// Package configstore publishes a configuration into the database and reads it back.
//
// The published document is authoritative: every node and command uses it, not
// the file that it was started with. The tables of sources, queries and scanners
// repeat the parts that SQL needs, and change in the same transaction.
package configstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/queries"
)

// version is one published configuration. number is 0 if none is published.
type version struct {
	number int64
	hash   string
	config *config.Config
}

// Current returns the published configuration and its version.
func Current(ctx context.Context, db queries.DBTX) (*config.Config, int64, error) {
	v, err := readLatestVersion(ctx, db, version{})
	return v.config, v.number, err
}

// readLatestVersion reads the latest version, and reuses known's config if it is the same.
func readLatestVersion(ctx context.Context, db queries.DBTX, known version) (version, error) {
	row, err := queries.New(db).CurrentConfig(ctx, known.hash)
	if errors.Is(err, pgx.ErrNoRows) {
		return version{}, weirtype.ErrNotPublished
	}
	if err != nil {
		return version{}, fmt.Errorf("read the published configuration: %w", err)
	}
	v := version{number: row.ID, hash: row.Hash, config: known.config}
	if row.Document != nil {
		v.config = new(config.Config)
		if err := json.Unmarshal(row.Document, v.config); err != nil {
			return version{}, fmt.Errorf("decode the published configuration: %w", err)
		}
	}
	return v, nil
}

// readLatestOrEmpty returns an empty configuration if none is published.
func readLatestOrEmpty(ctx context.Context, db queries.DBTX) (version, error) {
	v, err := readLatestVersion(ctx, db, version{})
	if errors.Is(err, weirtype.ErrNotPublished) {
		return version{config: &config.Config{}}, nil
	}
	return v, err
}

// Cache avoids fetching and decoding a configuration that has not changed. It is
// never stale, and is safe for concurrent use.
type Cache struct {
	db   queries.DBTX
	last atomic.Pointer[version]
}

// NewCache returns a Cache that reads from db.
func NewCache(db queries.DBTX) *Cache {
	c := &Cache{db: db}
	c.last.Store(&version{})
	return c
}

// Get returns the published configuration, or [weirtype.ErrNotPublished]. While that stays
// the same it costs one index lookup, and once a call has returned, later ones
// return the same pointer.
func (c *Cache) Get(ctx context.Context) (*config.Config, error) {
	known := c.last.Load()
	v, err := readLatestVersion(ctx, c.db, *known)
	if err != nil {
		return nil, err
	}
	if v.hash != known.hash && !c.last.CompareAndSwap(known, &v) {
		if stored := c.last.Load(); stored.hash == v.hash {
			return stored.config, nil
		}
	}
	return v.config, nil
}
