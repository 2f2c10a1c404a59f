package discovery

import (
	"context"
	"fmt"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/queries"
)

// yieldPassCount is the number of recent passes over which NewPerRequest is computed.
const yieldPassCount = 20

// SourceState is the state of a source's discovery. An external source has only
// its Retries, and those only if it once had another driver.
type SourceState struct {
	// Cursor is the next query in the rotation, or empty if there is none.
	Cursor string `json:"cursor"`
	// Passing is the query whose pass is dispatched or running.
	Passing *string `json:"passing"`
	// NextPassAt is nil while a pass is in progress, and while the source does not run.
	NextPassAt *time.Time `json:"next_pass_at"`
	// NextDeepAt is the earliest among the queries.
	NextDeepAt *time.Time `json:"next_deep_at"`
	// Failure is set while failed passes prevent the cursor from advancing.
	Failure *weirtype.QueryFailure `json:"failure"`
	Retries weirtype.RetryCounts   `json:"retries"`
	Queries []weirtype.QueryState  `json:"queries"`
}

// States returns the state of every source of cfg, the published configuration,
// by name. It reads nothing from target_queue.
func States(ctx context.Context, db queries.DBTX, cfg *config.Config) (map[string]*SourceState, error) {
	states := make(map[string]*SourceState, len(cfg.Sources))
	for name := range cfg.Sources {
		states[name] = &SourceState{Queries: []weirtype.QueryState{}}
	}
	q := queries.New(db)
	if err := readRotations(ctx, q, cfg, states); err != nil {
		return nil, fmt.Errorf("read the rotations: %w", err)
	}
	if err := readQueries(ctx, q, cfg, states); err != nil {
		return nil, fmt.Errorf("read the state of the queries: %w", err)
	}
	return states, nil
}

// ListRotatingSources returns the names of the sources that have passes, and the pass_interval of each.
func ListRotatingSources(cfg *config.Config) (names []string, passIntervals []time.Duration) {
	for _, name := range cfg.SourceNames() {
		if source := cfg.Sources[name]; hasRotation(source) {
			names, passIntervals = append(names, name), append(passIntervals, source.PassInterval)
		}
	}
	return names, passIntervals
}

func hasRotation(s config.Source) bool {
	return s.Driver != config.DriverExternal && len(s.Queries) > 0
}

func readRotations(ctx context.Context, q *queries.Queries, cfg *config.Config, states map[string]*SourceState) error {
	names, passIntervals := ListRotatingSources(cfg)
	rows, err := q.ListRotations(ctx, names, passIntervals)
	for _, r := range rows {
		s := states[r.Name]
		s.Cursor, s.Passing = r.NextQuery, r.Passing
		if r.Running && r.Passing == nil {
			s.NextPassAt = &r.DueAt
		}
	}
	return err
}

func readQueries(ctx context.Context, q *queries.Queries, cfg *config.Config, states map[string]*SourceState) error {
	type key struct{ source, query string }
	counts, err := q.CountRetries(ctx)
	if err != nil {
		return err
	}
	retries := map[key]weirtype.RetryCounts{}
	for _, c := range counts {
		if s := states[c.Source]; s != nil {
			s.Retries.Add(c.Status, c.N)
		}
		queryCounts := retries[key{c.Source, c.Query}]
		queryCounts.Add(c.Status, c.N)
		retries[key{c.Source, c.Query}] = queryCounts
	}

	passes, err := q.ListLastPasses(ctx)
	if err != nil {
		return err
	}
	lastPasses := make(map[key]*weirtype.Pass, len(passes))
	for _, p := range passes {
		lastPasses[key{p.Source, p.Query}] = new(convertPass(p))
	}

	causes, err := q.ListRetryCauses(ctx)
	if err != nil {
		return err
	}
	retryCauses := make(map[key]queries.ListRetryCausesRow, len(causes))
	for _, cause := range causes {
		retryCauses[key{cause.Source, cause.Query}] = cause
	}

	rows, err := q.ListQueryStates(ctx, yieldPassCount)
	for _, r := range rows {
		if source := cfg.Sources[r.Source]; hasRotation(source) {
			// After a pass with gaps, the retries' failure is more recent than the pass's.
			if cause, found := retryCauses[key{r.Source, r.Query}]; found && r.Category != nil && r.Failures == 0 {
				r.Category, r.HttpStatus = &cause.Category, cause.HttpStatus
			}
			state := convertQueryState(r, source.DeepInterval)
			state.LastPass, state.Retries = lastPasses[key{r.Source, r.Query}], retries[key{r.Source, r.Query}]
			states[r.Source].add(state)
		}
	}
	return err
}

func convertQueryState(r queries.ListQueryStatesRow, deepInterval time.Duration) weirtype.QueryState {
	state := weirtype.QueryState{
		Query: r.Query, ListedAt: r.ListedAt, Incomplete: r.Incomplete, Requested: r.Requested,
		LastDeepAt: r.DeepAt, NextDeepAt: r.Now, NewPerRequest: r.NewPerRequest,
	}
	if r.DeepAt != nil {
		state.NextDeepAt = r.DeepAt.Add(deepInterval)
	}
	if r.Category != nil {
		state.Failure = &weirtype.QueryFailure{Category: *r.Category, HTTPStatus: r.HttpStatus, Passes: r.Failures, BackoffUntil: r.BackoffUntil}
	}
	return state
}

func (s *SourceState) add(q weirtype.QueryState) {
	s.Queries = append(s.Queries, q)
	if s.NextDeepAt == nil || q.NextDeepAt.Before(*s.NextDeepAt) {
		s.NextDeepAt = &q.NextDeepAt
	}
	if q.Query == s.Cursor && q.Failure != nil && q.Failure.Passes > 0 {
		s.Failure = q.Failure
	}
}
