package node

import (
	"context"

	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/schema"
)

// openDatabase sets n.Pool and migrates the database.
func (n *Node) openDatabase(ctx context.Context) (err error) {
	url := n.opts.DatabaseURL
	if url == "" {
		if url, err = n.startPrivateDatabase(ctx); err != nil {
			return err
		}
	}
	if n.Pool, err = postgres.Open(ctx, url, postgres.PrepareSessions); err != nil {
		return err
	}
	n.runInBackground(ctx, func(ctx context.Context) error {
		<-ctx.Done()
		n.Pool.Close() // it waits for every connection, so it needs stopTimeout
		return nil
	})
	if n.opts.Accept != nil {
		if err := n.opts.Accept(ctx, n.Pool); err != nil {
			return err
		}
	}
	return schema.Migrate(ctx, n.Pool)
}

func (n *Node) startPrivateDatabase(ctx context.Context) (url string, err error) {
	server, err := embedded.Start(ctx, n.opts.DataDir, embedded.Options{Logger: n.log})
	if err != nil {
		return "", err
	}
	n.onStop(func(context.Context) error { return server.Stop() })
	n.runInBackground(ctx, func(ctx context.Context) error {
		select {
		case <-ctx.Done():
			return nil
		case <-server.Done():
			return server.Stop()
		}
	})
	n.log.Info("started the private database", "data_dir", n.opts.DataDir)
	return server.URL(), nil
}
