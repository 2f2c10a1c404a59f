package configstore

import (
	"context"
	"fmt"
	"time"

	"github.com/weirq/weir/queries"
)

const (
	// HeartbeatInterval is how often a node must call [Node.Heartbeat].
	HeartbeatInterval = 5 * time.Second
	// NodeTimeout is the time without a heartbeat after which a node counts as dead.
	NodeTimeout = 3 * HeartbeatInterval
)

// Node is one running `weir serve`.
type Node struct {
	// ID differs from that of every other running node.
	ID string
	// Version is that of the binary.
	Version string
}

// Heartbeat records that the node is alive.
func (n Node) Heartbeat(ctx context.Context, db queries.DBTX) error {
	if err := queries.New(db).RecordNodeHeartbeat(ctx, n.ID, n.Version); err != nil {
		return fmt.Errorf("record the node's heartbeat: %w", err)
	}
	return nil
}

// Leave records that the node has stopped, so that other processes need not wait for [NodeTimeout].
func (n Node) Leave(ctx context.Context, db queries.DBTX) error {
	if err := queries.New(db).DeleteNode(ctx, n.ID); err != nil {
		return fmt.Errorf("record the node shutdown: %w", err)
	}
	return nil
}
