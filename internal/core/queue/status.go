package queue

import (
	"context"
	"fmt"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// The kinds of target_queue row. An anchor is a repository or tag to resolve; a digest
// is something to scan.
const (
	KindAnchor = weirtype.KindAnchor
	KindDigest = weirtype.KindDigest
)

// The statuses that users see.
const (
	StatusPending  = weirtype.StatusPending
	StatusDeferred = weirtype.StatusDeferred
	StatusLeased   = weirtype.StatusLeased
	StatusDone     = weirtype.StatusDone
	StatusFailed   = weirtype.StatusFailed
	StatusCold     = weirtype.StatusCold
)

// Statuses lists the six statuses in the order in which they are shown.
func Statuses() []string {
	return weirtype.ListStatuses()
}

// Counts is the number of rows in each status.
type Counts = weirtype.Counts

// Group is a set of rows that are counted together. Anchors have no scanner.
type Group struct{ Source, Kind, Scanner string }

// Count returns exact counts, at a cost that does not depend on the size of target_queue.
func Count(ctx context.Context, db queries.DBTX) (map[Group]Counts, error) {
	rows, err := queries.New(db).ListCounts(ctx)
	if err != nil {
		return nil, fmt.Errorf("count targets: %w", err)
	}
	groups := map[Group]Counts{}
	for _, row := range rows {
		group := Group{Source: row.Source, Kind: row.Kind, Scanner: row.Scanner}
		counts := groups[group]
		counts.Add(row.Status, row.N)
		groups[group] = counts
	}
	return groups, nil
}
