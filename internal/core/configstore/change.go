package configstore

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/queries"
)

// Preview returns what publishing cfg would change now, and changes nothing.
func Preview(ctx context.Context, db queries.DBTX, cfg *config.Config) (weirtype.ConfigChange, error) {
	old, err := readLatestOrEmpty(ctx, db)
	if err != nil {
		return weirtype.ConfigChange{}, err
	}
	old.config = applyRenames(old.config, cfg)
	change := compareConfigs(old, cfg)
	return change, countRetired(ctx, db, change.Retired)
}

func compareConfigs(old version, cfg *config.Config) weirtype.ConfigChange {
	_, hash := encodeConfig(cfg)
	before, after := old.config.SourceNames(), cfg.SourceNames()
	change := weirtype.ConfigChange{
		Version:         old.number,
		Changed:         cfg != old.config && hash != old.hash,
		AddedSources:    subtractStrings(after, before),
		ChangedSources:  []string{},
		RemovedSources:  subtractStrings(before, after),
		AddedScanners:   subtractStrings(cfg.Scanners, old.config.Scanners),
		RemovedScanners: subtractStrings(old.config.Scanners, cfg.Scanners),
		ChangedSettings: listChangedSettings(old.config, cfg),
		Retired:         []weirtype.RetiredQuery{},
	}
	for _, name := range before {
		previous := old.config.Sources[name]
		current, kept := cfg.Sources[name]
		if kept && (!reflect.DeepEqual(previous, current) || old.config.Enabled(name) != cfg.Enabled(name)) {
			change.ChangedSources = append(change.ChangedSources, name)
		}
		if current.Platform != previous.Platform {
			current.Queries = nil
		}
		for _, query := range subtractStrings(previous.Queries, current.Queries) {
			change.Retired = append(change.Retired, weirtype.RetiredQuery{Source: name, Platform: previous.Platform, Query: query})
		}
	}
	return change
}

// subtractStrings returns the elements of values that are not in excluded, preserving order.
func subtractStrings(values, excluded []string) []string {
	excluded = slices.Sorted(slices.Values(excluded))
	return slices.DeleteFunc(append([]string{}, values...), func(s string) bool {
		_, found := slices.BinarySearch(excluded, s)
		return found
	})
}

// countRetired sets Rows and Waiting in each element of retired.
func countRetired(ctx context.Context, db queries.DBTX, retired []weirtype.RetiredQuery) error {
	if len(retired) == 0 {
		return nil
	}
	var sources, texts []string
	index := make(map[weirtype.RetiredQuery]int, len(retired))
	for i, r := range retired {
		sources, texts = append(sources, r.Source), append(texts, r.Query)
		index[r] = i
	}
	rows, err := queries.New(db).CountRowsOfQueries(ctx, slices.Compact(sources), texts)
	if err != nil {
		return fmt.Errorf("count the rows of retired queries: %w", err)
	}
	for _, row := range rows {
		if i, ok := index[weirtype.RetiredQuery{Source: row.Source, Platform: row.Platform, Query: row.Query}]; ok {
			retired[i].Rows, retired[i].Waiting = row.Total, row.Waiting
		}
	}
	return nil
}

func listChangedSettings(before, after *config.Config) []string {
	isChanged := map[string]bool{
		"notifications": !maps.EqualFunc(before.Notifications, after.Notifications, func(a, b config.Destination) bool { return reflect.DeepEqual(a, b) }),
		"reports":       !reflect.DeepEqual(before.Reports, after.Reports),
		"retention":     before.Retention != after.Retention,
	}
	for _, name := range after.Scanners {
		isChanged["scanners."+name] = slices.Contains(before.Scanners, name) && !reflect.DeepEqual(before.ScannerSettings[name], after.ScannerSettings[name])
	}
	maps.DeleteFunc(isChanged, func(_ string, changed bool) bool { return !changed })
	return append([]string{}, slices.Sorted(maps.Keys(isChanged))...)
}
