package service

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/core/discovery"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/core/sourcestate"
	"github.com/weirq/weir/internal/inspect/status"
	"github.com/weirq/weir/queries"
)

// Only the dashboard calls the operations in this file, so they are not part of Backend.

// GetCaller returns the name and role of the authenticated caller.
func (s *Service) GetCaller(ctx context.Context) (name string, role weirtype.Role) {
	caller := auth.GetPrincipal(ctx)
	return caller.Name, caller.Role
}

// GetTime returns the database's time.
func (s *Service) GetTime(ctx context.Context) (time.Time, error) {
	if err := s.authorize(ctx, weirtype.RoleViewer); err != nil {
		return time.Time{}, err
	}
	now, err := queries.New(s.pool).GetStatusClock(ctx)
	if err != nil {
		return now, fmt.Errorf("read the database's time: %w", err)
	}
	return now, nil
}

// ListActivity returns the intervals that had any activity, oldest first.
func (s *Service) ListActivity(ctx context.Context, request weirtype.ActivityRequest) ([]weirtype.Activity, error) {
	if err := s.authorizeFilter(ctx, weirtype.RoleViewer, &request.Source, nil); err != nil {
		return nil, err
	}
	rows, err := queries.New(s.pool).SumActivity(ctx, request.Step, request.Since, request.Source)
	if err != nil {
		return nil, fmt.Errorf("read the activity: %w", err)
	}
	return weirtype.ConvertEach(rows, func(row queries.SumActivityRow) weirtype.Activity { return weirtype.Activity(row) }), nil
}

// GetSourceState returns whether a source is running, paused, disabled or stopped.
func (s *Service) GetSourceState(ctx context.Context, name string) (weirtype.SourceState, error) {
	if err := cmp.Or(s.authorizeFilter(ctx, weirtype.RoleViewer, &name, nil), s.checkSource(ctx, name)); err != nil {
		return weirtype.SourceState{}, err
	}
	return sourcestate.Read(ctx, s.pool, name)
}

// RetryWithRemedy is retry work with the remedy for its cause, if it has one.
type RetryWithRemedy struct {
	weirtype.PageRetry
	Remedy string
}

// ListRetriesAfter returns up to limit rows of [Service.ListRetries] with an id above afterID.
func (s *Service) ListRetriesAfter(ctx context.Context, filter weirtype.RetryFilter, afterID int64, limit int) ([]RetryWithRemedy, error) {
	if err := cmp.Or(s.authorizeFilter(ctx, weirtype.RoleViewer, &filter.Source, nil), s.checkSource(ctx, filter.Source)); err != nil {
		return nil, err
	}
	retries, err := discovery.ListRetriesAfter(ctx, s.pool, filter, afterID, limit)
	return weirtype.ConvertEach(retries, func(retry weirtype.PageRetry) RetryWithRemedy {
		if retry.Category == nil {
			return RetryWithRemedy{PageRetry: retry}
		}
		return RetryWithRemedy{retry, status.GetRemedy(*retry.Category, retry.HTTPStatus)}
	}), err
}

// GetWorkerStatus returns the live workers, and the due digests that none is scanning.
func (s *Service) GetWorkerStatus(ctx context.Context) (result weirtype.WorkerStatus, err error) {
	if err := s.authorize(ctx, weirtype.RoleViewer); err != nil {
		return result, err
	}
	live, err := queue.ReadWorkerStatus(ctx, s.pool)
	var leaseCount int64
	for _, w := range live.Workers {
		leaseCount += w.Leases
		result.Workers = append(result.Workers, weirtype.Worker{
			Scanner: w.Scanner, Owner: w.Owner, Sources: w.Sources, Leases: w.Leases, Reserved: w.Reserved, OldestClaim: w.OldestClaim, LastRequest: w.AskedAt,
		})
	}
	for _, backlog := range live.Stalled {
		result.Stalled = append(result.Stalled, weirtype.StalledBacklog{Source: backlog.Source, Scanner: backlog.Scanner, HasWorker: live.FindWorker(backlog) != nil})
	}
	result.IsPartial = leaseCount == queue.MaxLeasesRead
	return result, err
}
