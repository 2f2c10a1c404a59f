package client_test

import (
	"context"
	"log"
	"slices"
	"testing"

	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

// createExampleDatabase returns a migrated database with a published config.
func createExampleDatabase() (url string, drop func()) {
	t := &exampleTB{}
	url = pgtest.URL(t)
	configtest.Publish(t, pgtest.Open(t, url), "sources: {dockerhub: {queries: [alpine]}}")
	return url, func() {
		for _, cleanup := range slices.Backward(t.cleanups) {
			cleanup()
		}
	}
}

// exampleTB adapts the test helpers for examples, which have no testing.T.
type exampleTB struct {
	testing.TB
	cleanups []func()
}

func (*exampleTB) Helper()                           {}
func (*exampleTB) Name() string                      { return "example" }
func (*exampleTB) Context() context.Context          { return context.Background() }
func (*exampleTB) Errorf(format string, args ...any) { log.Panicf(format, args...) }
func (t *exampleTB) Cleanup(f func())                { t.cleanups = append(t.cleanups, f) }
