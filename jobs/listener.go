package jobs

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river/riverdriver"
)

var errNotListening = errors.New("the node is not listening for jobs")

// listenErrorDriver prevents a partial start. River 0.52 treats a LISTEN error that ends in
// "conn closed" as a shutdown (internal/leadership/elector.go, producer.go), and then
// runs without elections or without that queue, with no error.
type listenErrorDriver struct{ riverdriver.Driver[pgx.Tx] }

func (d listenErrorDriver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return listenErrorListener{d.Driver.GetListener(params)}
}

type listenErrorListener struct{ riverdriver.Listener }

func (l listenErrorListener) Listen(ctx context.Context, topic string) error {
	if err := l.Listener.Listen(ctx, topic); err != nil {
		return fmt.Errorf("%w, so %w", err, errNotListening)
	}
	return nil
}
