package coverage

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/core/retention"
	"github.com/weirq/weir/internal/core/sourcestate"
	"github.com/weirq/weir/queries"

	"github.com/weirq/weir/client/weirtype"
)

// Rules is the published config and the database's time.
type Rules struct {
	Now      time.Time
	Scanners []string
	// Sources includes those that were removed from the config.
	Sources map[string]Source
}

// Source is one source's part of the Rules. An interval of 0 is off.
type Source struct {
	queries.ListSourceRulesRow
	// Config is the zero value for a removed source.
	Config config.Source
}

// ReadRules returns the current rules, or [weirtype.ErrNotPublished].
func ReadRules(ctx context.Context, conn queries.DBTX) (Rules, error) {
	cfg, _, err := configstore.Current(ctx, conn)
	if err != nil {
		return Rules{}, err
	}
	db := queries.New(conn)
	rows, err := db.ListSourceRules(ctx)
	if err != nil {
		return Rules{}, fmt.Errorf("read the sources: %w", err)
	}
	rules := Rules{Scanners: cfg.Scanners, Sources: map[string]Source{}}
	for _, row := range rows {
		rules.Sources[row.Name] = Source{ListSourceRulesRow: row, Config: cfg.Sources[row.Name]}
	}
	if rules.Now, err = db.GetStatusClock(ctx); err != nil {
		return Rules{}, fmt.Errorf("read the database's time: %w", err)
	}
	return rules, nil
}

// Restrict returns the rules of the sources and scanners in scope.
func (r Rules) Restrict(scope weirtype.Scope) Rules {
	r.Sources, r.Scanners = maps.Clone(r.Sources), slices.Clone(r.Scanners)
	maps.DeleteFunc(r.Sources, func(name string, _ Source) bool { return !scope.HasSource(name) })
	r.Scanners = slices.DeleteFunc(r.Scanners, func(name string) bool { return !scope.HasScanner(name) })
	return r
}

// rewind replaces the time and the config with those of asOf.
func (r *Rules) rewind(ctx context.Context, db *queries.Queries, asOf time.Time) error {
	if asOf.After(r.Now) {
		return weirtype.Invalidf("the time %s is in the future; the database's time is %s", asOf.UTC().Format(time.RFC3339), r.Now.UTC().Format(time.RFC3339))
	}
	if err := retention.CheckHistory(ctx, db, asOf); err != nil {
		return err
	}
	versions, err := db.ListConfigsAt(ctx, asOf)
	if err != nil {
		return fmt.Errorf("read the config of %v: %w", asOf, err)
	} else if len(versions) == 0 {
		return weirtype.Invalidf("the time %s is before the first config was published, so Weir has no history of it", asOf.UTC().Format(time.RFC3339))
	}
	var past config.Config
	if err := json.Unmarshal(versions[0].Document, &past); err != nil {
		return fmt.Errorf("decode the config of %v: %w", asOf, err)
	}
	r.Now, r.Scanners = asOf, past.Scanners
	for name, source := range r.Sources {
		var pastName string
		if i := slices.Index(versions[0].PresentNames, name); i >= 0 {
			pastName = versions[0].PastNames[i]
		}
		source.Config = past.Sources[pastName]
		source.Configured, source.Enabled, source.Paused = pastName != "", past.Enabled(pastName), false
		r.Sources[name] = source
	}
	return nil
}

// ExpandName returns name, and name under each source's registry and under Docker
// Hub's library/, since a user may omit those prefixes.
func (r Rules) ExpandName(name string) []string {
	names := []string{name}
	for _, source := range r.Sources {
		switch {
		case source.Registry == "":
		case strings.HasPrefix(name, source.Registry+"/"):
			return []string{name}
		case source.Registry == ref.DockerHub:
			names = append(names, ref.DockerHub+"/library/"+name)
			fallthrough
		default:
			names = append(names, source.Registry+"/"+name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// GetStopReason returns why none of the source's work is dispatched, or "" if it runs.
func (s Source) GetStopReason() weirtype.GapReason {
	if !s.Configured {
		return weirtype.GapRetired
	}
	reasons := map[string]weirtype.GapReason{weirtype.SourceDisabled: weirtype.GapDisabled, weirtype.SourcePaused: weirtype.GapPaused}
	return reasons[sourcestate.GetState(s.Enabled, s.Paused)]
}

// IsQueryRetired reports whether a digest with this attribution is excluded from rescans.
func (s Source) IsQueryRetired(query string) bool {
	return slices.Contains(s.RetiredQueries, query)
}

// IsAnchorRetired reports whether an anchor with this attribution is no longer resolved.
func (s Source) IsAnchorRetired(platform, query string) bool {
	return query != "" && (platform != s.Platform || !slices.Contains(s.Config.Queries, query))
}
