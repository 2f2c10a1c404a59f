package explain

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// readRowsByTarget returns the rows of each target that has any, by source and scanner.
func (s searcher) readRowsByTarget(ctx context.Context, targets []string) (map[string][]weirtype.Target, error) {
	rows, err := s.db.ListRowsOfTargets(ctx, slices.Compact(slices.Sorted(slices.Values(targets))))
	slices.SortFunc(rows, func(a, b queries.WeirTarget) int {
		return cmp.Or(strings.Compare(a.Source, b.Source), strings.Compare(a.Scanner, b.Scanner), cmp.Compare(a.ID, b.ID))
	})
	rowsByTarget := map[string][]weirtype.Target{}
	for _, row := range rows {
		if s.scope.HasSource(row.Source) && (row.Kind == weirtype.KindAnchor || s.scope.HasScanner(row.Scanner)) {
			rowsByTarget[row.Target] = append(rowsByTarget[row.Target], weirtype.Target(row))
		}
	}
	return rowsByTarget, err
}

// readRows reads the rows of the first MaxTargets of the targets that exist.
func (l *lookup) readRows(ctx context.Context, targets []string) error {
	rowsByTarget, err := l.readRowsByTarget(ctx, targets)
	if err != nil || len(rowsByTarget) == 0 {
		return err
	}
	omittedCount := max(0, len(rowsByTarget)-MaxTargets)
	if omittedCount > 0 {
		l.Truncated = true
		l.addNote("Only the rows of %d targets are shown. Name one tag or digest for the rest; `weir coverage` lists every current one.", MaxTargets)
	}
	for _, target := range targets {
		if len(rowsByTarget) == omittedCount {
			break
		}
		for _, row := range rowsByTarget[target] {
			l.Rows = append(l.Rows, weirtype.ExplainedRow{Target: row, History: []weirtype.Attempt{}, Holds: []weirtype.RowHold{}})
		}
		delete(rowsByTarget, target)
	}
	slices.SortStableFunc(l.Rows, func(a, b weirtype.ExplainedRow) int { return strings.Compare(a.Kind, b.Kind) })

	ids, byID := make([]int64, len(l.Rows)), make(map[int64]*weirtype.ExplainedRow, len(l.Rows))
	for i := range l.Rows {
		ids[i], byID[l.Rows[i].ID] = l.Rows[i].ID, &l.Rows[i]
	}
	for _, read := range []func(context.Context, []int64, map[int64]*weirtype.ExplainedRow) error{l.readStates, l.readAttempts, l.readHolds} {
		if err := read(ctx, ids, byID); err != nil {
			return err
		}
	}
	for _, row := range byID {
		row.FoundBy, row.Next = l.describeOrigin(row), l.describeNextStep(row)
	}
	return nil
}

func (l *lookup) readStates(ctx context.Context, ids []int64, byID map[int64]*weirtype.ExplainedRow) error {
	states, err := l.db.ListRowStates(ctx, ids)
	l.rescanIntervals = make(map[int64]time.Duration, len(states))
	for _, s := range states {
		row := byID[s.ID]
		row.Superseded, row.HistoryTotal, row.Input = s.Superseded && !s.IsIndex, s.Results, s.Input
		if s.IsIndex {
			l.indexRowIDs = append(l.indexRowIDs, s.ID)
		}
		l.rescanIntervals[s.ID] = s.RescanInterval
		if s.ListedAt != nil {
			row.Listing = &weirtype.Listing{At: *s.ListedAt, CompletedAt: s.CompletedAt, MissingSince: s.MissingSince}
		}
		if s.Category != nil {
			failure := &provider.Failure{Category: provider.Category(*s.Category), Status: int(*cmp.Or(s.HttpStatus, new(int32)))}
			row.Listing.Failure, row.Listing.Remedy = failure.Error(), failure.Remedy()
		}
	}
	return err
}

func (l *lookup) readAttempts(ctx context.Context, ids []int64, byID map[int64]*weirtype.ExplainedRow) error {
	attempts, err := l.db.ListAttemptsOfRows(ctx, l.scope.Sources, ids, int32(max(MaxAttempts/len(ids), 1)))
	slices.SortFunc(attempts, func(a, b queries.ListAttemptsOfRowsRow) int { return a.FinishedAt.Compare(b.FinishedAt) })
	for _, a := range attempts {
		row := byID[a.TargetID]
		row.History = append(row.History, weirtype.Attempt{
			Attempt: a.Attempt, Outcome: a.Outcome, Owner: a.Owner, DeliveredBy: a.DeliveredBy, ClaimedAt: a.ClaimedAt, FinishedAt: a.FinishedAt,
			Result: json.RawMessage(cmp.Or(a.Result, "null")), SameAs: a.SameAs, SameAsTarget: a.SameAsTarget, ScannedAt: a.ScannedAt,
			ReportSHA256: a.ReportSha256, InputSHA256: a.InputSha256,
		})
	}
	for _, row := range byID {
		l.adjustAttempts(row)
	}
	if slices.ContainsFunc(l.Rows, func(r weirtype.ExplainedRow) bool { return r.HistoryTotal > int64(len(r.History)) }) {
		l.Truncated = true
		l.addNote("Only the latest attempts of each row are shown.")
	}
	return err
}

// adjustAttempts labels a retry that exhausted the row's attempts as failed, and
// removes stderr_tail unless the caller may see it.
func (l *lookup) adjustAttempts(row *weirtype.ExplainedRow) {
	for i := range row.History {
		attempt := &row.History[i]
		isFinal := row.Status == weirtype.StatusFailed
		if i+1 < len(row.History) {
			isFinal = attempt.Attempt >= l.rules.Sources[row.Source].MaxAttempts && row.History[i+1].Attempt <= attempt.Attempt
		}
		if isFinal && attempt.Outcome == string(weirtype.Retry) {
			attempt.Outcome = string(weirtype.Failed)
		}
		if !l.options.IncludeStderr {
			attempt.Result, _ = attempt.CutStderr()
		}
	}
}

func (l *lookup) readHolds(ctx context.Context, ids []int64, byID map[int64]*weirtype.ExplainedRow) error {
	events, err := l.db.ListHoldsOfRows(ctx, ids, MaxHolds)
	slices.SortFunc(events, func(a, b queries.ListHoldsOfRowsRow) int { return a.AppliedAt.Compare(b.AppliedAt) })
	for _, e := range events {
		hold := weirtype.RowHold{Action: "reactivate", At: e.AppliedAt, Actor: e.Actor, Reason: e.Reason, Hash: e.Hash, From: e.FromStatus, To: e.ToStatus}
		if e.ToStatus == weirtype.StatusCold {
			hold.Action = "hold"
		}
		row := byID[e.TargetID]
		if row.Holds = append(row.Holds, hold); len(row.Holds) == MaxHolds {
			l.Truncated = true
			l.addNote("Only the latest holds of each row are shown; `weir policy log` has the rest.")
		}
	}
	return err
}

// addMissingScannerNotes names the scanners that a digest has no row for.
func (l *lookup) addMissingScannerNotes() {
	type key struct{ source, target string }
	scanners, cold := map[key][]string{}, map[key]bool{}
	for _, row := range l.Rows {
		k := key{row.Source, row.Target.Target}
		scanners[k], cold[k] = append(scanners[k], row.Scanner), cold[k] || row.Status == weirtype.StatusCold
	}
	for _, row := range l.Rows {
		k := key{row.Source, row.Target.Target}
		for _, scanner := range l.rules.Scanners {
			switch {
			case row.Kind == weirtype.KindAnchor || slices.Contains(scanners[k], scanner) || !l.rules.Sources[row.Source].Configured:
			case cold[k]:
				l.addNote("The scanner %s gets no row for a digest that is on hold.", scanner)
			case row.Superseded:
				l.addNote("The scanner %s gets no row for a superseded digest, unless it is enqueued.", scanner)
			default:
				l.addNote("The scanner %s is new, and does not have all its rows yet. A running node adds them.", scanner)
			}
		}
	}
}
