package configstore

import (
	"context"
	"time"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/queries"
)

// writeScanners publishes the scanners and their settings. The first version needs no backfill, since no digest exists.
func writeScanners(ctx context.Context, q *queries.Queries, cfg *config.Config, isFirstVersion bool) error {
	if err := q.PublishScanners(ctx, cfg.Scanners, isFirstVersion); err != nil {
		return err
	}
	params := queries.PublishScannerSettingsParams{IsFirstVersion: isFirstVersion}
	for name, settings := range cfg.ScannerSettings {
		rescanInterval := -time.Second // selects the source's
		if settings.RescanInterval != nil {
			rescanInterval = *settings.RescanInterval
		}
		params.Names, params.Inputs = append(params.Names, name), append(params.Inputs, settings.Input)
		params.RescanIntervals = append(params.RescanIntervals, rescanInterval)
	}
	return q.PublishScannerSettings(ctx, params)
}
