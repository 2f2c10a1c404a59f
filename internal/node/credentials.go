package node

import (
	"context"
	"fmt"

	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/queries"
)

// recordCredentials records the enabled sources for which this node has no credentials,
// and logs one warning for each, and for each destination whose variables it lacks. It ends
// the backoff of a source whose settings or credentials have changed.
func (n *Node) recordCredentials(ctx context.Context, published *configstore.Cache) error {
	cfg, err := published.Get(ctx)
	if err != nil {
		return err
	}
	sources, remedies := []string{}, []string{}
	loggedRemedies := map[string]string{}
	for _, name := range cfg.SourceNames() {
		if !cfg.Enabled(name) {
			continue
		}
		source := cfg.Sources[name]
		missing := drivers.CheckCredentials(source)
		if missing == nil {
			if err := n.settings.Observe(ctx, n.Pool, source, drivers.FingerprintAccounts(source)); err != nil {
				return err
			}
			continue
		}
		remedy := missing.Error()
		if loggedRemedies[name] = remedy; n.loggedRemedies[name] != remedy {
			n.log.Warn("a source has no credentials, so this node sends its provider nothing", "source", name, "remedy", remedy)
		}
		sources, remedies = append(sources, name), append(remedies, remedy)
	}
	for name, destination := range cfg.Notifications {
		if err := destination.CheckEnvironment(); err != nil {
			key := "notifications." + name
			if loggedRemedies[key] = err.Error(); n.loggedRemedies[key] != err.Error() {
				n.log.Warn("this node cannot send to a notification destination", "destination", name, "error", err)
			}
		}
	}
	n.loggedRemedies = loggedRemedies
	if err := queries.New(n.Pool).SetMissingCredentials(ctx, n.identity.ID, sources, remedies); err != nil {
		return fmt.Errorf("record the missing credentials: %w", err)
	}
	return nil
}
