// Package status reads the summary that the CLI, the API, the dashboard and the
// metrics show. It holds names from the configuration, counts, times and categories,
// and never a target or a provider's text.
package status

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/core/sourcestate"
	"github.com/weirq/weir/internal/provider/budget"
	"github.com/weirq/weir/queries"
)

// reader builds a Status in one transaction.
type reader struct {
	weirtype.Status
	tx  pgx.Tx
	cfg *config.Config
}

// Read returns the status from one snapshot, without Problems. Its cost does not depend
// on the size of the queue, and nothing in it comes from the caller's environment.
func Read(ctx context.Context, pool *pgxpool.Pool) (weirtype.Status, error) {
	r := reader{Scanners: []string{}, Nodes: []weirtype.Node{}, Sources: []weirtype.SourceStatus{}}
	err := pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) (err error) {
		if r.Now, err = queries.New(tx).GetStatusClock(ctx); err != nil {
			return err
		}
		if r.cfg, r.ConfigVersion, err = configstore.Current(ctx, tx); err != nil {
			return err
		}
		r.tx, r.Scanners = tx, r.cfg.Scanners
		for _, add := range []func(context.Context) error{r.addNodes, r.addSources, r.addDiscovery, r.addSkipped, r.addWebhooks, r.addBudgets, r.addMissingCredentials} {
			if err := add(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, weirtype.ErrNotPublished) {
		return weirtype.Status{}, fmt.Errorf("read the status: %w", err)
	}
	return r.Status, nil
}

func (r *reader) addNodes(ctx context.Context) error {
	rows, err := queries.New(r.tx).ListLiveNodes(ctx, configstore.NodeTimeout)
	for _, row := range rows {
		r.Nodes = append(r.Nodes, weirtype.Node(row))
	}
	return err
}

func (r *reader) addSources(ctx context.Context) error {
	rows, err := queries.New(r.tx).ListSourceStates(ctx)
	if err != nil {
		return err
	}
	groups, err := queue.Count(ctx, r.tx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		source := weirtype.SourceStatus{
			Name: row.Name, Driver: row.Driver, Platform: row.Platform, State: sourcestate.GetState(row.Enabled, row.Paused), Configured: row.Configured,
			Scanners: map[string]weirtype.Counts{}, Skipped: map[string]int64{}, Queries: []weirtype.QueryState{},
		}
		for _, scanner := range r.Scanners {
			source.Scanners[scanner] = weirtype.Counts{}
		}
		hasRows := false
		for group, counts := range groups {
			if group.Source == source.Name {
				addCounts(&source, group, counts)
				hasRows = true
			}
		}
		if source.Configured || hasRows {
			r.Sources = append(r.Sources, source)
		}
	}
	return nil
}

// addCounts adds one group to source, whose Scanners must already have the configured scanners.
func addCounts(source *weirtype.SourceStatus, group queue.Group, counts weirtype.Counts) {
	if group.Kind == weirtype.KindAnchor {
		source.Anchors = counts
	} else {
		if _, isConfigured := source.Scanners[group.Scanner]; !isConfigured {
			source.RemovedScannerBacklog += counts.Backlog()
			counts.Pending, counts.Deferred = 0, 0
		}
		source.Scanners[group.Scanner], source.Digests = counts, source.Digests.Plus(counts)
	}
	source.Backlog += counts.Backlog()
}

func (r *reader) addSkipped(ctx context.Context) error {
	rows, err := queries.New(r.tx).ListSkipped(ctx)
	for _, source := range r.Sources {
		for _, row := range rows {
			if row.Source == source.Name {
				source.Skipped[row.Reason] = row.N
			}
		}
	}
	return err
}

func (r *reader) addBudgets(ctx context.Context) error {
	budgets, err := budget.Read(ctx, r.tx)
	for i, source := range r.Sources {
		for _, b := range budgets {
			if b.Host == budget.Host(r.cfg.Sources[source.Name]) {
				r.Sources[i].Budget = &b
			}
		}
	}
	return err
}

func (r *reader) addMissingCredentials(ctx context.Context) error {
	rows, err := queries.New(r.tx).ListMissingCredentials(ctx, configstore.NodeTimeout)
	for i := range r.Sources {
		source := &r.Sources[i]
		for _, row := range rows {
			if row.Source != source.Name {
				continue
			}
			if source.MissingCredentials == nil {
				source.MissingCredentials = &weirtype.MissingCredentials{Remedy: row.Remedy}
			}
			source.MissingCredentials.Nodes = append(source.MissingCredentials.Nodes, row.Node)
			if len(source.MissingCredentials.Nodes) == len(r.Nodes) {
				source.NextPassAt = nil
			}
		}
	}
	return err
}
