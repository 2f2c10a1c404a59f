package status

import (
	"context"

	"github.com/weirq/weir/internal/core/push"
)

func (r *reader) addWebhooks(ctx context.Context) error {
	statsBySource, err := push.ListStats(ctx, r.tx)
	for i, source := range r.Sources {
		r.Sources[i].Webhook = statsBySource[source.Name]
	}
	return err
}
