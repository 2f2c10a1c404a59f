package node

import (
	"context"

	"github.com/weirq/weir/internal/base/blob/s3blob"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/server"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/jobs"
)

func (n *Node) startHTTP(ctx context.Context) error {
	operations := service.New(n.Pool, service.Options{OpenS3: s3blob.Open, ApplyDispatcher: jobs.ApplyDispatcher{Client: n.jobs.Client}, Drivers: n.drivers})
	n.onStop(func(context.Context) error {
		operations.Close()
		return nil
	})
	handler, err := server.NewHandler(ctx, server.Options{Pool: n.Pool, Service: operations, Jobs: n.jobs.Client, Metrics: n.metrics, Logger: n.log, Tracer: n.tracer})
	if err != nil {
		return err
	}
	n.URL = n.opts.Listener.URL()
	if err := auth.SetServerURL(ctx, n.Pool, n.URL); err != nil {
		return err
	}
	n.runInBackground(ctx, func(ctx context.Context) error { return n.opts.Listener.Serve(ctx, handler, n.log) })
	n.log.Info("listening", "url", n.URL, "node", n.identity.ID, "version", n.identity.Version)
	return nil
}
