package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// Admission is a set of normalised targets that share a source and an attribution.
type Admission struct {
	Source string
	// Platform is empty for the source's own.
	Platform string
	Kind     string
	// Query is empty for targets that no query found.
	Query    string
	Priority int
	// HasTemporaryPriority makes a rescan reset Priority to 0.
	HasTemporaryPriority bool
	Targets              []string
}

// Admit inserts the missing rows in one statement. Existing rows are unchanged, except
// that a positive Priority raises the waiting ones. Repeated targets count once.
func Admit(ctx context.Context, db queries.DBTX, admission Admission) (weirtype.Enqueued, error) {
	if len(admission.Targets) == 0 {
		return weirtype.Enqueued{}, nil
	}
	targets := slices.Clone(admission.Targets)
	slices.Sort(targets)
	row, err := queries.New(db).Admit(ctx, queries.AdmitParams{
		Source: admission.Source, Platform: admission.Platform, Kind: admission.Kind, Query: admission.Query,
		Priority: int32(admission.Priority), IsTemporary: admission.HasTemporaryPriority, Targets: slices.Compact(targets),
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return weirtype.Enqueued{}, weirtype.Invalidf("the published config has no source %q", admission.Source)
	} else if err != nil {
		return weirtype.Enqueued{}, fmt.Errorf("admit targets: %w", err)
	}
	return weirtype.Enqueued{New: row.Added, Existing: row.Total - row.Added - row.Cold, Cold: row.Cold, Raised: row.Raised}, nil
}

// Adopt attributes to query those of the anchors whose own query is retired, and
// their digests with them. Cold rows keep their attribution. It returns the number
// of anchors adopted, and does nothing if query is not configured.
func Adopt(ctx context.Context, db queries.DBTX, source, query string, anchors []string) (int, error) {
	adoptedCount, err := queries.New(db).Adopt(ctx, source, query, anchors)
	if err != nil {
		return 0, fmt.Errorf("adopt anchors: %w", err)
	}
	return int(adoptedCount), nil
}
