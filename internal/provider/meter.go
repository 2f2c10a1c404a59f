package provider

import (
	"context"
	"sync/atomic"
)

// Purpose says which share of a provider's request budget a request uses.
type Purpose string

// The purposes of a request.
const (
	Discovering Purpose = "discovery"
	Resolving   Purpose = "resolving"
)

// Meter counts the requests that one unit of work sent.
type Meter struct {
	Purpose Purpose
	sent    atomic.Int64
}

type meterKey struct{}

// WithMeter returns a context whose provider requests are counted by the Meter.
func WithMeter(ctx context.Context, purpose Purpose) (context.Context, *Meter) {
	m := &Meter{Purpose: purpose}
	return context.WithValue(ctx, meterKey{}, m), m
}

// GetMeter returns the context's Meter, or a new one if it has none.
func GetMeter(ctx context.Context) *Meter {
	if m, ok := ctx.Value(meterKey{}).(*Meter); ok {
		return m
	}
	return &Meter{Purpose: Resolving}
}

// Count records one request that left the process.
func (m *Meter) Count() { m.sent.Add(1) }

// Sent is the number of requests so far.
func (m *Meter) Sent() int { return int(m.sent.Load()) }
