package queue

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/queries"
)

func checkAcks(acks []weirtype.Ack) error {
	if err := checkBatch(len(acks)); err != nil {
		return err
	}
	for _, ack := range acks {
		switch ack.Outcome {
		case weirtype.Done, weirtype.Retry, weirtype.Failed, weirtype.Released:
		default:
			return weirtype.Invalidf("claim %d: there is no outcome %q; it is done, retry, failed or released", ack.ID, ack.Outcome)
		}
		err := weirtype.CheckResult(ack.Result)
		if ack.ReportSHA256 != "" {
			err = cmp.Or(err, weirtype.CheckReportSHA256(ack.ReportSHA256))
		}
		if ack.Delay != 0 {
			err = cmp.Or(err, checkDuration("delay", ack.Delay))
		}
		if err != nil {
			return fmt.Errorf("claim %d: %w", ack.ID, err)
		}
	}
	return nil
}

func newSettleParams(ctx context.Context, anchor bool, acks []weirtype.Ack) (fences, queries.SettleParams) {
	f := sortFences(len(acks), func(i int) weirtype.Lease { return acks[i].Lease })
	p := queries.SettleParams{
		Anchor: anchor, Ids: f.ids, Tokens: f.tokens, DeliveredBy: auth.GetPrincipal(ctx).Name,
		Outcomes: make([]string, len(acks)), Results: make([]string, len(acks)), Delays: make([]time.Duration, len(acks)),
	}
	outcomeCount, resultCount, delayCount := 0, 0, 0
	for i, ackIndex := range f.order {
		ack := &acks[ackIndex]
		p.Outcomes[i], p.Results[i], p.Delays[i] = string(ack.Outcome), string(ack.Result), ack.Delay
		if ack.Outcome != weirtype.Done {
			outcomeCount = i + 1
		}
		if len(ack.Result) > 0 {
			resultCount = i + 1
		}
		if ack.Delay > 0 {
			delayCount = i + 1
		}
		if ack.ReportSHA256 != "" {
			p.Reports = append(append(p.Reports, make([]string, i-len(p.Reports))...), ack.ReportSHA256)
		}
	}
	p.Outcomes, p.Results, p.Delays = p.Outcomes[:outcomeCount], p.Results[:resultCount], p.Delays[:delayCount]
	return f, p
}

// Complete ends claims. One whose lease has expired, whose token is not the current
// one, or whose report is not stored, is rejected and changes nothing. Repeating an accepted
// acknowledgement is accepted and stores nothing twice.
func (q *Queue) Complete(ctx context.Context, acks []weirtype.Ack) (weirtype.Receipt, error) {
	if err := checkAcks(acks); err != nil {
		return weirtype.Receipt{}, err
	}
	return settleClaims(ctx, q.pool, false, acks)
}

func settleClaims(ctx context.Context, db queries.DBTX, anchor bool, acks []weirtype.Ack) (weirtype.Receipt, error) {
	fences, params := newSettleParams(ctx, anchor, acks)
	rejected, err := queries.New(db).Settle(ctx, params)
	if err != nil {
		return weirtype.Receipt{}, fmt.Errorf("settle claims: %w", err)
	}
	return fences.buildReceipt(rejected, false), nil
}
