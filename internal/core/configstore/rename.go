package configstore

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/queries"
)

// renameSources moves the rows of each renamed_from that still exists to its new name.
// It takes table locks, so it must precede the row locks of a publication.
func renameSources(ctx context.Context, q *queries.Queries, cfg *config.Config) error {
	storedNames, err := q.ListSourceNames(ctx)
	if err != nil {
		return fmt.Errorf("list the sources: %w", err)
	}
	for _, name := range cfg.SourceNames() {
		oldName := cfg.Sources[name].RenamedFrom
		if !slices.Contains(storedNames, oldName) {
			continue
		}
		if slices.Contains(storedNames, name) {
			return weirtype.Invalidf("sources.%s.renamed_from: both %[1]s and %s have been published, and two sources cannot be merged; "+
				"rename %[2]s to a name that has not been used, or remove this key", name, oldName)
		}
		if err := q.RenameSource(ctx, oldName, name); err != nil {
			return fmt.Errorf("rename source %s to %s: %w", oldName, name, err)
		}
	}
	return nil
}

// applyRenames returns old with its sources under the names that they have in cfg.
func applyRenames(old, cfg *config.Config) *config.Config {
	for name, source := range cfg.Sources {
		if oldSource, found := old.Sources[source.RenamedFrom]; found {
			renamed := *old
			renamed.Sources = maps.Clone(old.Sources)
			delete(renamed.Sources, oldSource.Name)
			renamed.Sources[name] = oldSource
			old = &renamed
		}
	}
	return old
}
