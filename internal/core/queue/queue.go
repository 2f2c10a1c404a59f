package queue

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// Queue is the scanners' side of the target queue. It is safe for concurrent use,
// and one per process is best: its callers share one listening connection.
type Queue struct {
	pool           *pgxpool.Pool
	notifier       *notifier
	runningSources atomic.Pointer[runningSources]

	mu      sync.Mutex
	cursors map[cursorKey]*claimCursor
	// recorded holds the workers that have been recorded since recordedSince.
	recorded      map[workerKey]struct{}
	recordedSince time.Time
}

// maxCursors bounds the cursor cache, which has an entry per scanner and set of sources.
const maxCursors = 1000

type cursorKey struct{ scanner, sources string }

// New returns a Queue on pool. Close it before the pool.
func New(pool *pgxpool.Pool) *Queue {
	return &Queue{pool: pool, notifier: newNotifier(pool), cursors: map[cursorKey]*claimCursor{}, recorded: map[workerKey]struct{}{}}
}

// Close ends the listening connection, if a waiting claim opened one.
func (q *Queue) Close() { q.notifier.close() }

// NotifyLocal wakes this process's waiting claims after it has committed new rows.
func (q *Queue) NotifyLocal() { q.notifier.notifyLocal() }

// Scanner returns the configured scanner that name refers to: itself or, if it
// is empty, the only configured one.
func (q *Queue) Scanner(ctx context.Context, name string) (string, error) {
	cursor, err := q.getCursor(ctx, name, nil)
	if err != nil {
		return "", err
	}
	return cursor.scanner, nil
}

// getCursor returns the claimCursor of a scanner and some sources, which must be configured.
func (q *Queue) getCursor(ctx context.Context, scanner string, sources []string) (*claimCursor, error) {
	sources = slices.Compact(slices.Sorted(slices.Values(sources)))
	key := cursorKey{scanner, fmt.Sprintf("%q", sources)}
	q.mu.Lock()
	cursor := q.cursors[key]
	q.mu.Unlock()
	if cursor != nil {
		return cursor, nil
	}

	names, err := q.readScanners(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(names) == 0:
		return nil, weirtype.NewUnknownNameError(weirtype.ErrUnknownScanner, scanner, nil)
	case scanner == "" && len(names) > 1:
		return nil, weirtype.Invalidf("several scanners are configured; name one of %s", strings.Join(names, ", "))
	case scanner == "":
		return q.getCursor(ctx, names[0], sources)
	case !slices.Contains(names, scanner):
		return nil, weirtype.NewUnknownNameError(weirtype.ErrUnknownScanner, scanner, names)
	}
	if err := q.checkSources(ctx, sources); err != nil {
		return nil, err
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.cursors) >= maxCursors {
		clear(q.cursors)
	}
	if q.cursors[key] == nil {
		q.cursors[key] = newClaimCursor(scanner, sources)
	}
	return q.cursors[key], nil
}

func (q *Queue) checkSources(ctx context.Context, sources []string) error {
	if len(sources) == 0 {
		return nil
	}
	names, err := queries.New(q.pool).ListConfiguredSourceNames(ctx)
	if err != nil {
		return fmt.Errorf("read the sources: %w", err)
	}
	for _, source := range sources {
		if !slices.Contains(names, source) {
			return weirtype.NewUnknownNameError(weirtype.ErrUnknownSource, source, names)
		}
	}
	return nil
}

// readScanners also deletes the cursors of scanners that are no longer configured.
func (q *Queue) readScanners(ctx context.Context) ([]string, error) {
	names, err := queries.New(q.pool).ListClaimableScanners(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the scanners: %w", err)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	maps.DeleteFunc(q.cursors, func(key cursorKey, _ *claimCursor) bool { return !slices.Contains(names, key.scanner) })
	return names, nil
}
