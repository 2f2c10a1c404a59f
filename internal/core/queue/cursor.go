package queue

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/weirq/weir/queries"
)

const (
	// cursorResetInterval bounds how long a row that appears behind a saved position,
	// such as one from a long transaction, can be skipped.
	cursorResetInterval = time.Second
	// commitLagMargin keeps positions this far behind the claims on a short queue,
	// where rows commonly commit out of order.
	commitLagMargin = 100 * time.Millisecond
)

// claimCursor stores where one scanner's claims ended in each lane.
type claimCursor struct {
	scanner string
	// sources is nil for all of them.
	sources []string
	// pollSemaphore admits one waiting claim at a time to the database.
	pollSemaphore chan struct{}

	mu         sync.Mutex
	laneOffset int32
	positions  map[int32]position
	resetAt    time.Time
}

type position struct {
	due time.Time
	id  int64
}

func newClaimCursor(scanner string, sources []string) *claimCursor {
	return &claimCursor{scanner: scanner, sources: sources, pollSemaphore: make(chan struct{}, 1), laneOffset: rand.Int32N(1 << 20), positions: map[int32]position{}}
}

// isResetDue reports whether the caller should make the next claim from the start.
func (r *claimCursor) isResetDue() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.resetAt) < cursorResetInterval {
		return false
	}
	r.resetAt = time.Now()
	return true
}

// setStart sets the round-robin lane offset and, unless reset is true, the start positions.
func (r *claimCursor) setStart(p *queries.ClaimParams, reset bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.laneOffset = (r.laneOffset + 1) % (1 << 30)
	p.Scanner, p.Sources, p.LaneOffset = r.scanner, r.sources, r.laneOffset
	if reset {
		return
	}
	for lane, lanePosition := range r.positions {
		p.Lanes, p.Dues, p.Ids = append(p.Lanes, lane), append(p.Dues, lanePosition.due), append(p.Ids, lanePosition.id)
	}
}

// advance moves each lane's position to the last row claimed from it. After a
// reset that may be backwards, and so the rows behind the old position are all
// claimed. Positions are hints: a wrong one delays a row until the next reset.
func (r *claimCursor) advance(rows []queries.ClaimRow, params queries.ClaimParams) {
	last := map[int32]position{}
	for _, row := range rows {
		last[row.Lane] = position{row.LastDueAt, row.LastID}
	}
	recent := position{due: time.Now().Add(-commitLagMargin)}

	r.mu.Lock()
	defer r.mu.Unlock()
	for lane, lanePosition := range last {
		if recent.before(lanePosition) {
			lanePosition = recent
		}
		if current := r.positions[lane]; len(params.Lanes) == 0 || (current.before(lanePosition) && !startedPast(params, lane, current)) {
			r.positions[lane] = lanePosition
		}
	}
}

// startedPast reports whether a claim began beyond the lane's current position.
// A concurrent reset has then moved the position back, and the claim skipped the rows in between.
func startedPast(params queries.ClaimParams, lane int32, current position) bool {
	for i, l := range params.Lanes {
		if l == lane {
			return current.before(position{params.Dues[i], params.Ids[i]})
		}
	}
	return false
}

func (p position) before(other position) bool {
	return p.due.Before(other.due) || (p.due.Equal(other.due) && p.id < other.id)
}
