package hold

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/holdmanifest"
	"github.com/weirq/weir/queries"
)

const (
	minPollInterval = 5 * time.Millisecond
	maxPollInterval = 250 * time.Millisecond
)

// Dispatcher inserts the job that calls [RunRequest].
type Dispatcher interface {
	DispatchTx(ctx context.Context, tx pgx.Tx, requestID int64) error
}

// Apply applies the manifest in r, all of it or none, and waits for the outcome. With a nil
// dispatcher it runs the request in this process. When ctx ends it interrupts the request,
// unless that has already been applied.
//
// A [*weirtype.Refusal] or a [*weirtype.InvalidError] means that nothing changed. After any
// other error the outcome may be unknown; applying again is safe, and reports it.
func Apply(ctx context.Context, pool *pgxpool.Pool, dispatcher Dispatcher, r io.Reader, options weirtype.ApplyOptions) (weirtype.ApplyOutcome, error) {
	options, err := normalizeOptions(options)
	if err != nil {
		return weirtype.ApplyOutcome{}, err
	}
	reader, err := holdmanifest.NewReader(r)
	if err != nil {
		return weirtype.ApplyOutcome{}, err
	}
	header := reader.Header
	id, err := queries.New(pool).OpenRequest(ctx, queries.OpenRequestParams{
		Hash: options.Hash, Reverses: header.Reverses, Source: header.Source, Platform: header.Platform, QueryPolicyHash: header.PolicyHash,
		Actor: options.Actor, Reason: options.Reason, Lease: stagingLease,
	})
	if err != nil {
		return weirtype.ApplyOutcome{}, fmt.Errorf("open an apply request: %w", err)
	}
	defer cancelRequest(ctx, pool, id)

	if err := stageManifest(ctx, pool, id, reader, options.Hash); err != nil {
		return weirtype.ApplyOutcome{}, err
	}
	if err := queueRequest(ctx, pool, dispatcher, id); err != nil {
		return weirtype.ApplyOutcome{}, err
	}
	if dispatcher == nil {
		_ = RunRequest(ctx, pool, id, options.Progress) // the request's row records the outcome
	}
	outcome, err := waitForOutcome(ctx, pool, id)
	if err != nil {
		return weirtype.ApplyOutcome{}, err
	}
	outcome.Hash, outcome.Action, outcome.Source = options.Hash, header.Action, header.Source
	return outcome, nil
}

func normalizeOptions(o weirtype.ApplyOptions) (_ weirtype.ApplyOptions, err error) {
	if o.Hash, err = holdmanifest.ParseHash(o.Hash); err != nil {
		return o, err
	}
	if o.Reason = strings.TrimSpace(o.Reason); o.Reason == "" {
		return o, weirtype.Invalidf("the reason is empty; the audit trail requires one")
	}
	if o.Actor == "" {
		o.Actor = getLocalActor()
	}
	return o, cmp.Or(weirtype.CheckText("reason", o.Reason, weirtype.MaxReasonBytes), weirtype.CheckText("actor", o.Actor, maxActorBytes))
}

func getLocalActor() string {
	name := fmt.Sprintf("uid %d", os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host
}

// waitForOutcome polls until the request has ended. It interrupts the request if ctx ends
// or the lease expires, and then reads it again, since the apply may have committed first.
func waitForOutcome(ctx context.Context, pool *pgxpool.Pool, id int64) (weirtype.ApplyOutcome, error) {
	for interval := minPollInterval; ; interval = min(2*interval, maxPollInterval) {
		request, err := readRequest(ctx, pool, id)
		switch {
		case err != nil:
		case request.State == weirtype.Applied:
			return weirtype.ApplyOutcome{Result: weirtype.Applied, Changed: request.Entries}, nil
		case request.State == weirtype.Duplicate:
			return weirtype.ApplyOutcome{Result: weirtype.Duplicate}, nil
		case request.State == stateRefused || request.State == stateInterrupted:
			return weirtype.ApplyOutcome{}, decodeRefusal(request.Refusal)
		case request.Expired:
			err = refuseRequest(ctx, pool, id, newInterruption(causeLeaseExpired))
		case ctx.Err() != nil:
			err = refuseRequest(ctx, pool, id, newInterruption(causeCancelled))
		default:
			time.Sleep(interval)
		}
		if err != nil {
			return weirtype.ApplyOutcome{}, fmt.Errorf("the apply changed all rows or none; apply again to learn which: %w", err)
		}
	}
}

// readRequest ignores the cancellation of ctx, so that a cancelled caller still reads the outcome.
func readRequest(ctx context.Context, pool *pgxpool.Pool, id int64) (queries.ReadRequestRow, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), runLease)
	defer cancel()
	return queries.New(pool).ReadRequest(ctx, id)
}

func decodeRefusal(document []byte) error {
	if document == nil { // Sweep stores none
		return newInterruption(causeLeaseExpired)
	}
	refusal := new(weirtype.Refusal)
	if err := json.Unmarshal(document, refusal); err != nil {
		return fmt.Errorf("decode why the apply was refused: %w", err)
	}
	return refusal
}
