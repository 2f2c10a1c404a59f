package discovery

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/queries"
)

// SettingsWatcher ends the backoff of a source's passes and retries when its settings
// or this node's credentials change, also across a restart. It writes only when its
// own values change, so nodes with different credentials do not keep ending the backoff.
// The zero value is ready, and is not safe for concurrent use.
type SettingsWatcher struct {
	fingerprints map[string]string
}

// Observe takes the published source and a fingerprint of this node's accounts for it.
func (w *SettingsWatcher) Observe(ctx context.Context, db queries.DBTX, source config.Source, accountsFingerprint string) error {
	settings, _ := json.Marshal(source) // It was decoded from JSON.
	fingerprint := fmt.Sprintf("%x/%s", sha256.Sum256(settings), accountsFingerprint)
	previous, observed := w.fingerprints[source.Name]
	if fingerprint == previous {
		return nil
	}
	if err := queries.New(db).RecordSourceFingerprint(ctx, source.Name, fingerprint, observed); err != nil {
		return fmt.Errorf("record the settings of source %s: %w", source.Name, err)
	}
	if w.fingerprints == nil {
		w.fingerprints = map[string]string{}
	}
	w.fingerprints[source.Name] = fingerprint
	return nil
}
