// Package prune deletes history that is older than a horizon.
// Each table's own package has its batches; this one orders them and records the horizon.
package prune

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/discovery"
	"github.com/weirq/weir/internal/core/finding"
	"github.com/weirq/weir/internal/core/pin"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/core/report"
	"github.com/weirq/weir/internal/core/resolver"
	"github.com/weirq/weir/internal/core/retention"
	"github.com/weirq/weir/queries"
)

// Run deletes what had stopped being current request.OlderThan ago, or the configured
// retention ago if that is 0. It commits in batches, so it can be repeated after an error.
func Run(ctx context.Context, pool *pgxpool.Pool, archive *report.Archive, request weirtype.PruneRequest) (result weirtype.PruneResult, err error) {
	age := request.OlderThan
	if age == 0 {
		if age, err = retention.GetPeriod(ctx, pool); err != nil {
			return result, err
		} else if age == 0 {
			return result, weirtype.Invalidf("retention is off in the config; give an age, as in `weir prune --older-than 400d --dry-run`")
		}
	}
	db := queries.New(pool)
	if result.Horizon, err = db.GetHorizonForAge(ctx, age); err != nil {
		return result, fmt.Errorf("compute the prune horizon: %w", err)
	}
	result.Horizon, result.DryRun = result.Horizon.UTC(), request.DryRun
	if !request.DryRun {
		if err := db.AdvancePruneHorizon(ctx, result.Horizon); err != nil {
			return result, fmt.Errorf("record the prune horizon: %w", err)
		}
	}
	if err := pruneTables(ctx, pool, archive, &result); err != nil || request.DryRun {
		return result, err
	}
	if result.IndexEntries, err = finding.PruneDictionaries(ctx, pool); err != nil {
		return result, fmt.Errorf("prune packages and findings: %w", err)
	}
	if err := errors.Join(resolver.PruneListingHistory(ctx, pool, result.Horizon), discovery.PruneQueryHistory(ctx, pool, result.Horizon)); err != nil {
		return result, fmt.Errorf("prune listing history: %w", err)
	}
	if err := db.CompletePrune(ctx, result.Horizon); err != nil {
		return result, fmt.Errorf("record the completed prune: %w", err)
	}
	if err := finding.ReindexPackagesIfDue(ctx, pool); err != nil {
		return result, fmt.Errorf("rebuild the package index: %w", err)
	}
	return result, nil
}

func pruneTables(ctx context.Context, pool *pgxpool.Pool, archive *report.Archive, result *weirtype.PruneResult) (err error) {
	horizon, dryRun := result.Horizon, result.DryRun
	if result.Results, err = queue.PruneResults(ctx, pool, horizon, dryRun); err != nil {
		return fmt.Errorf("prune results: %w", err)
	}
	if result.Tags, err = resolver.PruneTags(ctx, pool, horizon, dryRun); err != nil {
		return fmt.Errorf("prune tag history: %w", err)
	}
	if result.Pins, err = pin.PrunePins(ctx, pool, horizon, dryRun); err != nil {
		return fmt.Errorf("prune pin history: %w", err)
	}
	if result.Reports, result.ReportBytes, err = archive.Prune(ctx, horizon, dryRun); err != nil {
		return fmt.Errorf("prune reports: %w", err)
	}
	return nil
}

// RunIfDue applies the configured retention. A prune reads all retained history, so
// it is due only when history exceeds the retention by a tenth, or by one day.
func RunIfDue(ctx context.Context, pool *pgxpool.Pool, archive *report.Archive) error {
	period, err := retention.GetPeriod(ctx, pool)
	if err != nil || period == 0 {
		return err
	}
	isDue, err := queries.New(pool).IsPruneDue(ctx, period+min(period/10, 24*time.Hour))
	if err == nil && isDue {
		_, err = Run(ctx, pool, archive, weirtype.PruneRequest{OlderThan: period})
	}
	return err
}
