package resolver

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/queries"
)

// retryAfterSettingsChange ends the backoff of anchors that failed under other settings.
// It acts once per change that this node observes, so nodes with different credentials
// do not requeue each other's failures in a loop.
func (r *Resolver) retryAfterSettingsChange(ctx context.Context) error {
	cfg, err := r.configs.Get(ctx)
	if err != nil {
		return err
	}
	for name, source := range cfg.Sources {
		if source.RegistryHost() == "" || !cfg.Enabled(name) || r.drivers.CheckCredentials(source) != nil {
			continue
		}
		hash := r.hashSettings(source)
		if lastHash, _ := r.settingsHashes.Load(name); lastHash == hash {
			continue
		}
		if _, err := queries.New(r.pool).RetryAnchorsFailedUnderOtherSettings(ctx, name, hash); err != nil {
			return fmt.Errorf("retry failed anchors of source %s: %w", name, err)
		}
		r.settingsHashes.Store(name, hash)
		r.pausedUntil.Delete(name)
	}
	return nil
}

// hashSettings covers the settings and credentials that can make a listing fail.
func (r *Resolver) hashSettings(source config.Source) string {
	source.Queries, source.Scan = nil, config.Scan{}
	return hashValues("%#v %s", source, r.drivers.FingerprintAccounts(source))
}

// hashSelection covers the settings that a checkpoint depends on.
func hashSelection(source config.Source) string {
	r := source.Resolver
	return hashValues("%q %q %d %q %q %q", source.Driver, source.URL, r.MaxTags, r.IncludeTags, r.ExcludeTags, r.ImagePlatforms)
}

func hashValues(format string, values ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, format, values...))
	return fmt.Sprintf("%x", sum[:8])
}
