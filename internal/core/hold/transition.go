package hold

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/core/event"
	"github.com/weirq/weir/internal/core/sourcestate"
	"github.com/weirq/weir/queries"
)

// transition is the transaction of one apply. Any error, a *Refusal included, must roll it back.
type transition struct {
	tx       pgx.Tx
	q        *queries.Queries
	request  queries.WeirPolicyRequest
	progress weirtype.ProgressFunc

	// policy is read for a hold, and holdID for a reactivation.
	policy queryPolicy
	holdID int64
}

// run returns Applied or Duplicate.
func (t *transition) run(ctx context.Context) (string, error) {
	if err := t.q.LimitIdleTime(ctx, runLease.Milliseconds()); err != nil {
		return "", err
	}
	if _, err := configstore.Lock(ctx, t.tx, t.request.Source); errors.Is(err, weirtype.ErrUnknownSource) {
		return "", weirtype.Refusef(weirtype.BadManifest, "the manifest names an %v; plan again", err)
	} else if err != nil {
		return "", err
	}
	if _, err := t.q.FindApplyByHash(ctx, t.request.Hash); !errors.Is(err, pgx.ErrNoRows) {
		return weirtype.Duplicate, err
	}

	for _, step := range []func(context.Context) error{t.checkStopped, t.checkPlanInputs, t.moveRows, t.recordEvent, t.notifyScanners} {
		if err := step(ctx); err != nil {
			return "", err
		}
	}
	return weirtype.Applied, nil
}

func (t *transition) isHold() bool { return t.request.Reverses == nil }

func (t *transition) checkStopped(ctx context.Context) error {
	source, err := sourcestate.Read(ctx, t.tx, t.request.Source)
	if err != nil || source.Stopped {
		return err
	}
	problem := "is running"
	if source.State != weirtype.SourceRunning {
		problem = "is " + source.State + " but still has a pass or retry in progress"
	}
	return weirtype.Refusef(weirtype.SourceNotStopped, "source %s %s; stop it with `weir source pause %[1]s`, then apply again", source.Name, problem)
}

// checkPlanInputs checks that a hold's policy is unchanged, or that a reactivation's hold exists.
func (t *transition) checkPlanInputs(ctx context.Context) (err error) {
	if !t.isHold() {
		held, err := findHold(ctx, t.q, *t.request.Reverses)
		if invalid, ok := errors.AsType[*weirtype.InvalidError](err); ok {
			return weirtype.Refusef(weirtype.BadManifest, "%s", invalid.Reason)
		}
		t.holdID = held.ID
		return err
	}
	if t.policy, err = readPolicy(ctx, t.tx, t.request.Source); err != nil {
		return err
	}
	if t.policy.QueryPolicyHash != t.request.QueryPolicyHash {
		return weirtype.Refusef(weirtype.PolicyChanged, "the queries or the platform of source %s have changed in the config since the plan; plan again", t.request.Source)
	}
	return nil
}

// moveRows continues fencing after the first blocked row, so that a refusal counts them all.
func (t *transition) moveRows(ctx context.Context) error {
	applyID, err := t.q.InsertApply(ctx, t.request.ID)
	if err != nil {
		return err
	}
	batches, err := t.q.ListBatches(ctx, t.request.ID)
	if err != nil {
		return err
	}
	blocked := map[string]int64{}
	var movedCount, checkedCount int64
	for _, firstID := range batches {
		entries, err := t.fenceBatch(ctx, firstID, blocked)
		if err != nil {
			return err
		}
		if len(blocked) == 0 {
			batchMovedCount, err := t.q.MoveBatch(ctx, t.request.ID, firstID, applyID)
			if err != nil {
				return err
			}
			movedCount += batchMovedCount
		}
		checkedCount += entries
		t.progress.Report(checkedCount, t.request.Entries)
	}
	if len(blocked) > 0 {
		return &weirtype.Refusal{Cause: weirtype.RowsBlocked, Message: "some of the manifest's rows are blocked; plan again, which leaves out those that are fenced", Blocked: blocked}
	}
	if movedCount != t.request.Entries {
		return fmt.Errorf("moved %d of %d rows", movedCount, t.request.Entries)
	}
	return t.q.InsertApplyGroups(ctx, applyID, t.request.ID)
}

// fenceBatch locks one batch's rows, counts the blocked ones by reason, and returns the batch's size.
func (t *transition) fenceBatch(ctx context.Context, firstID int64, blocked map[string]int64) (int64, error) {
	batch, err := t.q.DescribeBatch(ctx, t.request.ID, firstID)
	if err != nil {
		return 0, err
	}
	// A plan selects only stale rows, but any program can write a manifest.
	for _, query := range batch.Queries {
		if t.isHold() && t.policy.classifyQuery(t.request.Platform, &query) != classRetired {
			return 0, weirtype.Refusef(weirtype.BadManifest, "the manifest lists rows of the query %q, which is not retired; plan again", query)
		}
	}
	blockers, err := t.q.FenceBatch(ctx, t.request.ID, firstID, t.holdID)
	for _, blocker := range blockers {
		blocked[blocker.Blocker] += blocker.N
	}
	return batch.Entries, err
}

func (t *transition) recordEvent(ctx context.Context) error {
	data := weirtype.EventData{
		Source: t.request.Source, Hash: t.request.Hash, Action: weirtype.ActionHold,
		Entries: t.request.Entries, Actor: t.request.Actor, Reason: t.request.Reason,
	}
	if !t.isHold() {
		data.Action = weirtype.ActionReactivate
	}
	return event.Record(ctx, t.tx, weirtype.EventHoldApplied, data)
}

func (t *transition) notifyScanners(ctx context.Context) error {
	if t.isHold() {
		return nil
	}
	if err := t.q.RequestBackfill(ctx); err != nil {
		return err
	}
	return t.q.NotifyScanners(ctx)
}
