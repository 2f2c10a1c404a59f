package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/weirq/weir/internal/core/event"
	"github.com/weirq/weir/internal/inspect/health"
	"github.com/weirq/weir/internal/provider"
)

const (
	deliveryTimeout    = 5 * time.Minute
	stallCheckInterval = time.Minute
)

// deliveryArgs are the arguments of the job that sends one destination's due events.
type deliveryArgs struct {
	Destination string `json:"destination"`
}

func (deliveryArgs) Kind() string { return "event_delivery" }

// InsertOpts allows one job per destination, so an unresponsive destination occupies one worker.
func (deliveryArgs) InsertOpts() river.InsertOpts { return newUniqueAttemptOpts(QueueEvents) }

func (r *Runner) addEventDelivery() {
	r.deliverer = event.NewDeliverer(r.pool)
	r.addWorker(deliveryTimeout, func(ctx context.Context, job *river.Job[deliveryArgs]) error {
		err := r.deliverer.Deliver(ctx, job.Args.Destination)
		if failure, ok := errors.AsType[*event.SendError](err); ok {
			return provider.RedactedError(job.Args.Destination + ": " + failure.Error())
		}
		return err
	})
	r.addPeriodicTask("record_stalls", stallCheckInterval, func(ctx context.Context) error {
		snapshot, err := health.ReadSnapshot(ctx, r.pool)
		if err != nil {
			return err
		}
		return event.RecordStalls(ctx, r.pool, health.ListStalls(snapshot))
	})
}

// dispatchDeliveries is a step of the tick.
func (r *Runner) dispatchDeliveries(ctx context.Context) error {
	names, err := r.deliverer.ListDueDestinations(ctx)
	if err != nil || len(names) == 0 {
		return err
	}
	params := make([]river.InsertManyParams, len(names))
	for index, name := range names {
		params[index].Args = deliveryArgs{Destination: name}
	}
	_, err = r.Client.InsertMany(ctx, params)
	return err
}
