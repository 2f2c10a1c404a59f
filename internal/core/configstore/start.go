package configstore

import (
	"context"
	"log/slog"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/queries"
)

// PublishAtStart registers a starting node, selects the configuration
// to use, and logs the outcome. file is nil if the node was given none.
//
// A file is published, unless it was published before, has been replaced, and other
// nodes are alive: a node that restarts with its old file must not roll back the
// other nodes. Without a file, the published configuration is kept, or else the shipped one is used.
func PublishAtStart(ctx context.Context, pool *pgxpool.Pool, log *slog.Logger, node Node, file *config.Config) (weirtype.ConfigChange, error) {
	var superseded bool
	change, err := publish(ctx, pool, func(q *queries.Queries, old version) (*config.Config, error) {
		otherNodeCount, err := registerNode(ctx, q, node)
		if err != nil {
			return nil, err
		}
		switch {
		case file == nil && old.number == 0:
			return config.Parse(config.Shipped())
		case file == nil:
			return old.config, nil
		}
		if _, hash := encodeConfig(file); otherNodeCount > 0 && hash != old.hash {
			if superseded, err = q.ConfigWasPublished(ctx, hash); superseded || err != nil {
				return old.config, err
			}
		}
		return file, nil
	})
	if err != nil {
		return change, err
	}

	switch {
	case superseded:
		log.WarnContext(ctx, "the config file is superseded and other nodes are running, so it was not published; "+
			"this node uses the newer version, and `weir config apply` publishes the file regardless", "version", change.Version)
	case !change.Changed:
		log.InfoContext(ctx, "using the published config", "version", change.Version)
	case file == nil:
		log.InfoContext(ctx, "published the shipped config; `weir config init` prints it", "version", change.Version)
	default:
		log.InfoContext(ctx, "published the config", "version", change.Version)
	}
	for _, r := range change.Retired {
		log.WarnContext(ctx, "the config retires a query", "source", r.Source, "query", r.Query, "rows", r.Rows, "waiting", r.Waiting)
	}
	return change, nil
}

// registerNode records node and returns the number of other live nodes. The publishers'
// lock serialises nodes that start concurrently.
func registerNode(ctx context.Context, q *queries.Queries, node Node) (int64, error) {
	if err := q.DeleteExpiredNodes(ctx, NodeTimeout); err != nil {
		return 0, err
	}
	if err := q.RecordNodeHeartbeat(ctx, node.ID, node.Version); err != nil {
		return 0, err
	}
	return q.CountOtherNodes(ctx, node.ID)
}
