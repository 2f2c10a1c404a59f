// Package testutil holds what tests of every package share. Its subpackages start
// databases, servers, registries and the weir binary.
package testutil

import (
	"testing"
	"time"
)

// Timeout bounds every wait in a test. It is long because a test machine can be overloaded.
const Timeout = 3 * time.Minute

// WaitUntil polls condition until it returns true, and fails the test after [Timeout].
// condition runs on the test's goroutine, so it may use require.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(Timeout)
	for delay := 5 * time.Millisecond; !condition(); delay = min(2*delay, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %s waiting for %s", Timeout, description)
		}
		time.Sleep(delay)
	}
}
