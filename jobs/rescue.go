package jobs

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivertype"

	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/provider"
)

const (
	rescueInterval = 5 * time.Second
	rescueTimeout  = time.Minute
)

// jobTracker is a middleware that records which jobs this node is working.
type jobTracker struct {
	river.MiddlewareDefaults
	jobIDs sync.Map
}

func (t *jobTracker) Work(ctx context.Context, job *rivertype.JobRow, work func(context.Context) error) error {
	t.jobIDs.Store(job.ID, nil)
	defer t.jobIDs.Delete(job.ID)
	return work(ctx)
}

func (t *jobTracker) isWorking(jobID int64) bool {
	_, isWorking := t.jobIDs.Load(jobID)
	return isWorking
}

// ownOrDeadNodeCondition matches a job of this node, or of one without a recent heartbeat.
// After a database restart no node has one, so no other node's job matches for one timeout.
const ownOrDeadNodeCondition = `(
	attempted_by[cardinality(attempted_by)] = @own_id::text
	OR greatest(attempted_at, pg_postmaster_start_time()) < now() - @node_timeout::interval
		AND attempted_by[cardinality(attempted_by)] NOT IN (SELECT id FROM weir.nodes WHERE seen_at > now() - @node_timeout::interval)
		AND cardinality(attempted_by) > 0)`

// runRescuer fails the running jobs that no node works: those of dead nodes, and those of
// this node whose fetch or completion was lost with a connection. A unique job blocks
// its successors until then, and River's own rescuer waits for at least an hour.
//
// A job must be listed in two consecutive rounds, because a healthy one is also running
// between its fetch and its start, and between its end and its completion.
func (r *Runner) runRescuer(ctx context.Context) {
	var previous []*rivertype.JobRow
	for lastErr := error(nil); ctx.Err() == nil; {
		roundCtx, cancel := context.WithTimeout(ctx, rescueTimeout)
		current, err := r.listOrphanedJobs(roundCtx)
		if err == nil {
			err = r.rescueJobs(roundCtx, intersectAttempts(previous, current))
		}
		cancel()
		if err != nil && lastErr == nil && ctx.Err() == nil {
			r.options.Log.WarnContext(ctx, "job rescue failed", "category", provider.Redact(err))
		}
		previous, lastErr = current, err
		select {
		case <-ctx.Done():
		case <-time.After(rescueInterval):
		}
	}
}

func (r *Runner) listOrphanedJobs(ctx context.Context) ([]*rivertype.JobRow, error) {
	running, err := r.Client.JobList(ctx, river.NewJobListParams().First(cleanupBatchSize).States(rivertype.JobStateRunning).
		Where(ownOrDeadNodeCondition, river.NamedArgs{"own_id": r.options.NodeID, "node_timeout": configstore.NodeTimeout}))
	if err != nil {
		return nil, fmt.Errorf("list orphaned jobs: %w", err)
	}
	return slices.DeleteFunc(running.Jobs, func(job *rivertype.JobRow) bool { return r.tracker.isWorking(job.ID) }), nil
}

// intersectAttempts returns the jobs of current that previous has with the same attempt.
func intersectAttempts(previous, current []*rivertype.JobRow) (jobs []*rivertype.JobRow) {
	attemptedAt := map[int64]time.Time{}
	for _, job := range previous {
		attemptedAt[job.ID] = *job.AttemptedAt
	}
	for _, job := range current {
		if attemptedAt[job.ID].Equal(*job.AttemptedAt) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

func (r *Runner) rescueJobs(ctx context.Context, orphaned []*rivertype.JobRow) error {
	if len(orphaned) == 0 {
		return nil
	}
	now := time.Now()
	// StuckHorizon protects a job that has started a new attempt since the listing.
	params := riverdriver.JobRescueManyParams{Schema: riverSchema}
	for _, job := range orphaned {
		state, finalizedAt := rivertype.JobStateDiscarded, &now
		if job.Attempt < job.MaxAttempts {
			state, finalizedAt = rivertype.JobStateAvailable, nil
		}
		category := "node_lost"
		if job.AttemptedBy[len(job.AttemptedBy)-1] == r.options.NodeID {
			category = "job_lost"
		}
		attemptError, _ := json.Marshal(rivertype.AttemptError{At: now, Attempt: job.Attempt, Error: category}) // It always encodes.
		params.ID, params.State = append(params.ID, job.ID), append(params.State, string(state))
		params.Error, params.FinalizedAt = append(params.Error, attemptError), append(params.FinalizedAt, finalizedAt)
		params.ScheduledAt = append(params.ScheduledAt, job.ScheduledAt)
		if horizon := job.AttemptedAt.Add(time.Millisecond); horizon.After(params.StuckHorizon) {
			params.StuckHorizon = horizon
		}
	}
	// The client has no method that ends another client's running job.
	if _, err := r.Client.Driver().GetExecutor().JobRescueMany(ctx, &params); err != nil {
		return fmt.Errorf("rescue orphaned jobs: %w", err)
	}
	return nil
}
