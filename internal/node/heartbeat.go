package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/schema"
)

// newIdentity adds a random part to the name, as containers may share a host name and a process id.
// The id is also River's client id, which is limited to 100 characters.
func newIdentity(version string) configstore.Node {
	host, _ := os.Hostname()
	return configstore.Node{ID: fmt.Sprintf("%.64s:%d:%s", host, os.Getpid(), strings.ToLower(rand.Text()[:4])), Version: version}
}

// register publishes the configuration, and sends heartbeats until the node stops.
func (n *Node) register(ctx context.Context) error {
	if _, err := configstore.PublishAtStart(ctx, n.Pool, n.log, n.identity, n.opts.Config); err != nil {
		return err
	}
	n.onStop(func(ctx context.Context) error {
		if err := n.identity.Leave(ctx, n.Pool); err != nil {
			n.log.Warn("the node will count as alive until its heartbeat expires", "error", err)
		}
		return nil
	})
	published := configstore.NewCache(n.Pool)
	if err := n.recordCredentials(ctx, published); err != nil {
		return err
	}
	n.runInBackground(ctx, func(ctx context.Context) error { return n.runHeartbeat(ctx, published) })
	return nil
}

// runHeartbeat logs only the start and the end of an outage. It fails once a later
// release has migrated the database, whose tables this one may misread.
func (n *Node) runHeartbeat(ctx context.Context, published *configstore.Cache) error {
	ticker := time.NewTicker(configstore.HeartbeatInterval)
	defer ticker.Stop()
	for databaseDown := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		err := n.sendHeartbeat(ctx, published)
		switch {
		case errors.Is(err, schema.ErrNewer):
			return err
		case err != nil && !databaseDown && ctx.Err() == nil:
			n.log.Error("the database does not answer; work resumes when it does", "error", err)
		case err == nil && databaseDown:
			n.log.Info("the database answers again")
		}
		databaseDown = err != nil
	}
}

func (n *Node) sendHeartbeat(ctx context.Context, published *configstore.Cache) error {
	ctx, cancel := context.WithTimeout(ctx, configstore.NodeTimeout)
	defer cancel()
	if err := schema.Check(ctx, n.Pool); err != nil {
		return err
	}
	if err := n.identity.Heartbeat(ctx, n.Pool); err != nil {
		return err
	}
	return n.recordCredentials(ctx, published)
}
