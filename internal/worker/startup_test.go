package worker_test

import (
	"context"
	"io"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/worker"
)

// initiallyUnavailableBackend fails every request for the scanner's name, and the first claim.
type initiallyUnavailableBackend struct {
	worker.Backend
	isAvailable atomic.Bool
}

func (b *initiallyUnavailableBackend) Scanner(context.Context, string) (string, error) {
	return "", io.ErrUnexpectedEOF
}

func (b *initiallyUnavailableBackend) Claim(ctx context.Context, request weirtype.ClaimRequest) ([]weirtype.Claim, error) {
	if !b.isAvailable.Swap(true) {
		return nil, io.ErrUnexpectedEOF
	}
	return b.Backend.Claim(ctx, request)
}

func TestRun_RetriesWhenBackendIsUnavailableAtStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3, 1)
	runScanner := func(name string) error {
		options := worker.Options{Scanner: name, Drain: true, Logger: slog.New(slog.DiscardHandler)}
		return worker.Run(t.Context(), &initiallyUnavailableBackend{Backend: f.service}, options, succeed)
	}
	require.ErrorIs(t, runScanner("unknown"), weirtype.ErrUnknownScanner)
	require.NoError(t, runScanner("default"))
	require.Equal(t, []string{"3 done after 1"}, f.countByStatus())
}
