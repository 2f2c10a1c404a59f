package event

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"
	"uuid"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/queries"
)

const (
	// maxConcurrency bounds the requests in flight to one destination.
	maxConcurrency = 16
	maxBackoff     = 10 * time.Minute
	// deliveryPeriod is how long one Deliver call continues, so that a config change takes effect.
	deliveryPeriod = 30 * time.Second
)

// Deliverer sends events. It is safe for concurrent use.
type Deliverer struct {
	queries    *queries.Queries
	config     *configstore.Cache
	httpClient *http.Client
}

// NewDeliverer returns a Deliverer of the events in pool.
func NewDeliverer(pool *pgxpool.Pool) *Deliverer {
	return &Deliverer{queries: queries.New(pool), config: configstore.NewCache(pool), httpClient: &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: maxConcurrency, IdleConnTimeout: time.Minute},
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// ListDueDestinations returns the destinations that have due events and are not in backoff.
func (d *Deliverer) ListDueDestinations(ctx context.Context) ([]string, error) {
	return d.queries.ListDueDestinations(ctx)
}

// Deliver sends a destination's due events. It stops at the first [*SendError], which it records and returns.
func (d *Deliverer) Deliver(ctx context.Context, name string) error {
	destination, err := d.getDestination(ctx, name)
	if err != nil {
		return err
	}
	if destination.Format == config.FormatSlack {
		return d.deliverBursts(ctx, name, destination)
	}
	// The first batch has one event, so that an unavailable destination gets one request per backoff.
	for batchSize, startedAt := int32(1), time.Now(); time.Since(startedAt) < deliveryPeriod; batchSize = maxConcurrency {
		rows, err := d.queries.ListDueEvents(ctx, name, batchSize)
		if err != nil || len(rows) == 0 {
			return err
		}
		if err := d.deliverBatch(ctx, name, destination, rows); err != nil {
			return err
		}
	}
	return nil
}

func (d *Deliverer) deliverBatch(ctx context.Context, name string, destination config.Destination, rows []queries.ListDueEventsRow) error {
	var requests errgroup.Group
	isDelivered := make([]bool, len(rows))
	for index, row := range rows {
		requests.Go(func() error {
			event := weirtype.Event{Type: weirtype.EventType(row.Type), Timestamp: row.CreatedAt.UTC()}
			err := json.Unmarshal(row.Data, &event.Data)
			if err == nil {
				err = d.sendStandard(ctx, destination, row.MessageID, event)
			}
			isDelivered[index] = err == nil
			return err
		})
	}
	sendErr := requests.Wait()
	idsByOutcome := map[bool][]int64{}
	for index, row := range rows {
		idsByOutcome[isDelivered[index]] = append(idsByOutcome[isDelivered[index]], row.ID)
	}
	if err := d.recordOutcome(ctx, name, idsByOutcome[true], nil); err != nil {
		return err
	}
	return d.recordOutcome(ctx, name, idsByOutcome[false], sendErr)
}

// recordOutcome deletes or postpones events after a request that returned sendErr, and returns sendErr.
func (d *Deliverer) recordOutcome(ctx context.Context, name string, eventIDs []int64, sendErr error) error {
	var err error
	if failure, ok := errors.AsType[*SendError](sendErr); ok {
		err = d.queries.RecordDeliveryFailure(ctx, queries.RecordDeliveryFailureParams{
			Name: name, EventIds: eventIDs, Failure: failure.reason, RetryAfter: failure.retryAfter, MaxBackoff: maxBackoff,
		})
	} else if sendErr == nil && len(eventIDs) > 0 {
		err = d.queries.RecordDeliverySuccess(ctx, name, eventIDs)
	}
	if err != nil {
		return fmt.Errorf("record a delivery to %s: %w", name, err)
	}
	return sendErr
}

// SendTest sends one sample event now, with this process's environment, and records nothing.
func (d *Deliverer) SendTest(ctx context.Context, name string) error {
	destination, err := d.getDestination(ctx, name)
	switch {
	case err != nil:
		return err
	case destination.Format == config.FormatSlack:
		err = d.sendSlack(ctx, destination, "This is a test message from Weir.")
	default:
		err = d.sendStandard(ctx, destination, uuid.New().String(), weirtype.Event{Type: weirtype.EventTest, Timestamp: time.Now().UTC()})
	}
	if failure, ok := errors.AsType[*SendError](err); ok {
		return weirtype.Invalidf("send to %s: %v", name, failure)
	}
	return err
}

func (d *Deliverer) getDestination(ctx context.Context, name string) (config.Destination, error) {
	cfg, err := d.config.Get(ctx)
	if err != nil {
		return config.Destination{}, err
	}
	destination, found := cfg.Notifications[name]
	if !found {
		return destination, weirtype.Invalidf("unknown destination %.200q; the notifications section has %q", name, slices.Sorted(maps.Keys(cfg.Notifications)))
	}
	return destination, nil
}
