package service

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/status"
	"github.com/weirq/weir/internal/inspect/summary"
	"github.com/weirq/weir/queries"
)

// recentExpiryPeriod is the period that [Metrics.RecentExpiryCount] covers.
const recentExpiryPeriod = 10 * time.Minute

// RowGroup identifies rows that are counted together. Anchors have no scanner.
type RowGroup struct{ Source, Kind, Scanner string }

// Metrics are the values that all nodes share. Status has no Problems.
type Metrics struct {
	weirtype.Status
	OldestDueAges      map[RowGroup]time.Duration
	ExpiredLeaseCounts map[RowGroup]int64
	RecentExpiryCount  int64
	// Summary is nil until the periodic job has stored one.
	Summary *summary.Summary
}

// GetMetrics returns the input of /metrics. Its cost does not depend on the size of the queue.
func (s *Service) GetMetrics(ctx context.Context) (Metrics, error) {
	if err := s.authorize(ctx, weirtype.RoleViewer); err != nil {
		return Metrics{}, err
	}
	m := Metrics{OldestDueAges: map[RowGroup]time.Duration{}, ExpiredLeaseCounts: map[RowGroup]int64{}}
	var err error
	// The summary is read first, so that its times do not exceed Status.Now.
	if m.Summary, err = summary.Read(ctx, s.pool); err != nil {
		return Metrics{}, err
	}
	if m.Status, err = status.Read(ctx, s.pool); err != nil {
		return Metrics{}, err
	}
	db := queries.New(s.pool)
	backlogs, backlogErr := db.ListOldestDueTimes(ctx)
	leases, leaseErr := db.CountExpiredLeases(ctx)
	m.RecentExpiryCount, err = db.CountRecentExpiries(ctx, recentExpiryPeriod)
	if err := cmp.Or(backlogErr, leaseErr, err); err != nil {
		return Metrics{}, fmt.Errorf("read the queue's metrics: %w", err)
	}
	for _, row := range backlogs {
		m.OldestDueAges[RowGroup{row.Source, row.Kind, row.Scanner}] = row.Age
	}
	for _, row := range leases {
		m.ExpiredLeaseCounts[RowGroup{row.Source, row.Kind, row.Scanner}] = row.LeaseCount
	}
	return m, nil
}
