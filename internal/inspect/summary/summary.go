// Package summary stores the totals whose cost grows with the queue, so that the
// metrics and the dashboard of every node read one row instead of computing them.
package summary

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/queries"
)

const (
	// RefreshInterval is how often [Refresh] is to be called.
	RefreshInterval = time.Minute
	// refreshDelayFactor times a computation's duration passes before the next, which
	// bounds the share of time spent computing to 5%.
	refreshDelayFactor = 19
	// maxRefreshDelay bounds the effect of one computation that was blocked.
	maxRefreshDelay = 30 * time.Minute
	// maxUncachedSize is the number of rows and lines up to which [GetCoverage] computes its result.
	maxUncachedSize = 2000
)

// Summary is the stored document.
type Summary struct {
	Coverage weirtype.CoverageSummary `json:"coverage"`
	Findings []FindingCount           `json:"findings"`
}

// Refresh computes and stores the summary, unless the stored one is too recent.
func Refresh(ctx context.Context, pool *pgxpool.Pool) error {
	if _, isDue, err := readRow(ctx, pool); err != nil || !isDue {
		return err
	}
	startedAt := time.Now()
	var summary Summary
	var err error
	if summary.Coverage, err = summarizeCoverage(ctx, pool); err != nil {
		return err
	}
	if summary.Findings, err = countFindings(ctx, pool); err != nil {
		return err
	}
	document, err := json.Marshal(summary)
	if err == nil {
		err = queries.New(pool).StoreSummary(ctx, min(refreshDelayFactor*time.Since(startedAt), maxRefreshDelay), document)
	}
	if err != nil {
		return fmt.Errorf("store the summary: %w", err)
	}
	return nil
}

// Read returns the stored summary, or nil if there is none yet.
func Read(ctx context.Context, pool *pgxpool.Pool) (summary *Summary, err error) {
	document, _, err := readRow(ctx, pool)
	if document == nil {
		return nil, err
	}
	if err := json.Unmarshal(document, &summary); err != nil {
		return nil, fmt.Errorf("decode the summary: %w", err)
	}
	return summary, nil
}

func readRow(ctx context.Context, pool *pgxpool.Pool) (document []byte, isDue bool, err error) {
	row, err := queries.New(pool).GetSummary(ctx)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, true, nil
	} else if err != nil {
		return nil, false, fmt.Errorf("read the summary: %w", err)
	}
	return row.Document, row.IsDue, nil
}

// GetCoverage returns the unfiltered coverage summary at a bounded cost: the current one
// for a small queue, and otherwise the stored one, or nil if there is none yet.
func GetCoverage(ctx context.Context, pool *pgxpool.Pool) (*weirtype.CoverageSummary, error) {
	stored, err := Read(ctx, pool)
	if err != nil {
		return nil, err
	}
	isLarge, err := queries.New(pool).QueueExceedsSize(ctx, maxUncachedSize)
	if err != nil {
		return nil, fmt.Errorf("check the size of the queue: %w", err)
	}
	switch {
	case stored != nil && (isLarge || stored.Coverage.Total() > maxUncachedSize):
		return &stored.Coverage, nil
	case isLarge:
		return nil, nil
	}
	current, err := summarizeCoverage(ctx, pool)
	return &current, err
}

// summarizeCoverage returns an empty summary if no configuration is published.
func summarizeCoverage(ctx context.Context, pool *pgxpool.Pool) (weirtype.CoverageSummary, error) {
	summary, err := coverage.SummarizeSequentially(ctx, pool)
	if errors.Is(err, weirtype.ErrNotPublished) {
		return weirtype.CoverageSummary{ComputedAt: time.Now()}, nil
	}
	return summary, err
}
