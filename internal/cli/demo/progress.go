package demo

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/core/queue"
)

// Progress is the demo's totals so far.
type Progress struct {
	// Found and Resolved count repositories, without the stale backlog.
	Found    int64 `json:"found"`
	Resolved int64 `json:"resolved"`
	Images   int64 `json:"images"`
	Scanned  int64 `json:"scanned"`
	// Latest is the last image that this run scanned.
	Latest string `json:"latest"`
}

func readProgress(ctx context.Context, pool *pgxpool.Pool) (Progress, error) {
	groups, err := queue.Count(ctx, pool)
	p := Progress{Found: -StaleRows}
	for group, counts := range groups {
		total := counts.Backlog() + counts.Leased + counts.Done + counts.Failed + counts.Cold
		if group.Kind == queue.KindAnchor {
			p.Found, p.Resolved = p.Found+total, p.Resolved+counts.Done
		} else if group.Scanner == sbomScanner {
			p.Images, p.Scanned = p.Images+total, p.Scanned+counts.Done
		}
	}
	return p, err
}

// reportProgress increases its interval, so that the instructions stay on the screen.
func reportProgress(ctx context.Context, pool *pgxpool.Pool, scanners *sampleScanners, report func(Progress)) error {
	var last Progress
	for interval := 500 * time.Millisecond; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(interval):
		}
		// The node logs an outage of the database.
		if p, err := readProgress(ctx, pool); err == nil && p != last {
			last, interval = p, min(interval*3/2, 30*time.Second)
			p.Latest = scanners.getLatestTarget()
			report(p)
		}
	}
}
