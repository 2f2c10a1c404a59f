// Package event records events and delivers them to the configured destinations.
//
// weir.event_outbox is authoritative. A row is inserted in the transaction that causes
// the event and deleted after a 2xx response, so delivery is at least once. A River job
// only delivers one destination's due rows; losing or repeating it loses no event.
package event

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// stallDelay is how long a source must be stalled before source.stalled is recorded.
const stallDelay = 5 * time.Minute

// Record adds an event for each destination that subscribes to eventType. Scan and
// finding events are recorded by the functions in schema/functions/events.sql.
func Record(ctx context.Context, tx pgx.Tx, eventType weirtype.EventType, data weirtype.EventData) error {
	document, err := json.Marshal(data)
	if err == nil {
		err = queries.New(tx).RecordEvent(ctx, string(eventType), document)
	}
	if err != nil {
		return fmt.Errorf("record the event %s: %w", eventType, err)
	}
	return nil
}

// RecordStalls takes the failing health checks of stalled sources. It records one
// event per source and check that has failed for stallDelay.
func RecordStalls(ctx context.Context, pool *pgxpool.Pool, stalls []weirtype.HealthCheck) error {
	var sources, checkNames []string
	reasons := map[queries.UpdateSourceStallsRow]string{}
	for _, stall := range stalls {
		sources, checkNames = append(sources, stall.Source), append(checkNames, stall.Check)
		reasons[queries.UpdateSourceStallsRow{Source: stall.Source, CheckName: stall.Check}] = stall.Detail
	}
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		persistentStalls, err := queries.New(tx).UpdateSourceStalls(ctx, stallDelay, sources, checkNames)
		if err != nil {
			return fmt.Errorf("update the stalled sources: %w", err)
		}
		for _, stall := range persistentStalls {
			if err := Record(ctx, tx, weirtype.EventSourceStalled, weirtype.EventData{Source: stall.Source, Reason: reasons[stall]}); err != nil {
				return err
			}
		}
		return nil
	})
}
