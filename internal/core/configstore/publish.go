package configstore

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/queries"
)

// Publish makes cfg the current configuration, in one transaction. It waits for other publishers
// and for every per-source lock. Publishing the current configuration is a no-op. Pauses,
// target_queue rows and history are unchanged.
func Publish(ctx context.Context, pool *pgxpool.Pool, cfg *config.Config) (weirtype.ConfigChange, error) {
	return publish(ctx, pool, func(*queries.Queries, version) (*config.Config, error) { return cfg, nil })
}

// publish calls selectConfig with the current configuration, under the publishing lock, and publishes
// the result.
func publish(ctx context.Context, pool *pgxpool.Pool, selectConfig func(*queries.Queries, version) (*config.Config, error)) (weirtype.ConfigChange, error) {
	var change weirtype.ConfigChange
	// Each statement must see what the lock's last holder committed, whatever the
	// database's default isolation is.
	err := pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		q := queries.New(tx)
		if err := q.LockPublishing(ctx); err != nil {
			return err
		}
		old, err := readLatestOrEmpty(ctx, tx)
		if err != nil {
			return err
		}
		cfg, err := selectConfig(q, old)
		if err != nil {
			return err
		}
		old.config = applyRenames(old.config, cfg)
		if change = compareConfigs(old, cfg); !change.Changed {
			return nil
		}
		change.Version, err = writeConfig(ctx, q, old, cfg)
		return err
	})
	if err != nil {
		return weirtype.ConfigChange{}, fmt.Errorf("publish the configuration: %w", err)
	}
	if err := countRetired(ctx, pool, change.Retired); err != nil {
		return change, fmt.Errorf("version %d is published, but: %w", change.Version, err)
	}
	return change, nil
}

// writeConfig replaces old with cfg and returns the new version's number.
func writeConfig(ctx context.Context, q *queries.Queries, old version, cfg *config.Config) (int64, error) {
	if err := renameSources(ctx, q, cfg); err != nil {
		return 0, err
	}
	if err := q.LockAllSources(ctx); err != nil {
		return 0, fmt.Errorf("lock the sources: %w", err)
	}
	for _, name := range subtractStrings(old.config.SourceNames(), cfg.SourceNames()) {
		if err := dropSource(ctx, q, old.config.Sources[name]); err != nil {
			return 0, fmt.Errorf("drop source %s: %w", name, err)
		}
	}
	for _, name := range cfg.SourceNames() {
		if err := writeSource(ctx, q, cfg.Sources[name], cfg.Enabled(name)); err != nil {
			return 0, fmt.Errorf("write source %s: %w", name, err)
		}
	}
	if err := writeScanners(ctx, q, cfg, old.number == 0); err != nil {
		return 0, fmt.Errorf("write the scanners: %w", err)
	}
	if err := writeDestinations(ctx, q, cfg.Notifications); err != nil {
		return 0, fmt.Errorf("write the notification destinations: %w", err)
	}
	if err := q.CreateSourceLanes(ctx); err != nil {
		return 0, fmt.Errorf("create the lanes: %w", err)
	}
	document, hash := encodeConfig(cfg)
	return q.InsertConfigVersion(ctx, hash, document)
}

func writeSource(ctx context.Context, q *queries.Queries, s config.Source, enabled bool) error {
	err := q.PublishSource(ctx, queries.PublishSourceParams{
		Name:            s.Name,
		Driver:          s.Driver,
		Platform:        s.Platform,
		Registry:        s.RegistryHost(),
		Enabled:         enabled,
		QueryPolicyHash: s.QueryPolicyHash(),
		MaxAttempts:     int32(s.Scan.MaxAttempts),
		ScanBackoffMin:  s.Scan.BackoffMin,
		ScanBackoffMax:  s.Scan.BackoffMax,
		RetryBackoffMin: s.Retry.BackoffMin,
		RetryBackoffMax: s.Retry.BackoffMax,
		MaxPerHour:      int32(s.Scan.MaxPerHour),
		RefreshInterval: s.Resolver.RefreshInterval,
		RescanInterval:  s.Scan.RescanInterval,
	})
	if err != nil {
		return err
	}
	if err := q.SetExcludePattern(ctx, s.Name, s.ExcludePattern); err != nil {
		return err
	}
	return writeQueries(ctx, q, s)
}

func dropSource(ctx context.Context, q *queries.Queries, s config.Source) error {
	s.Queries = nil
	if err := q.UnconfigureSource(ctx, s.QueryPolicyHash(), s.Name); err != nil {
		return err
	}
	return writeQueries(ctx, q, s)
}

func writeQueries(ctx context.Context, q *queries.Queries, s config.Source) error {
	hashes := make([]string, len(s.Queries))
	for i, query := range s.Queries {
		hashes[i] = s.PolicyHash(query)
	}
	if err := q.RecordQueryHistory(ctx, s.Queries, s.Name); err != nil {
		return err
	}
	return q.PublishSourceQueries(ctx, s.Name, s.Queries, hashes)
}

// encodeConfig returns the document that is stored for cfg, and its hash. Comments,
// key order and explicit defaults in the file affect neither.
func encodeConfig(cfg *config.Config) (document []byte, hash string) {
	document, _ = json.Marshal(cfg) // A Config holds nothing that can fail to encode.
	return document, fmt.Sprintf("%x", sha256.Sum256(document))
}
