package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// forceExitTimeout is how long a command has, after the second signal, to end its children.
const forceExitTimeout = time.Second

type abortKey struct{}

// NewSignalContext returns a context that the first signal ends. The second ends the
// context that [getAbortContext] returns, and then the process.
func NewSignalContext() context.Context {
	// Watching SIGPIPE turns a closed pipe into a write error, so commands can clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	abortCtx, abort := context.WithCancel(context.Background())
	stopCtx, stop := context.WithCancel(context.WithValue(context.Background(), abortKey{}, abortCtx))
	go func() {
		<-signals
		stop()
		<-signals
		abort()
		time.Sleep(forceExitTimeout)
		os.Exit(exitFailure)
	}()
	return stopCtx
}

// getAbortContext returns a context that is cancelled when the user aborts a graceful shutdown.
func getAbortContext(ctx context.Context) context.Context {
	if abortCtx, ok := ctx.Value(abortKey{}).(context.Context); ok {
		return abortCtx
	}
	return context.Background()
}
