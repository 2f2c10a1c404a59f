package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/eventtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestNotifications_SurviveAKillAndADeadDestination(t *testing.T) {
	t.Parallel()
	healthy, dead := eventtest.StartReceiver(t), eventtest.StartReceiver(t)
	dead.SetStatus(http.StatusServiceUnavailable)
	w := weirtest.New(t).WithDatabase(pgtest.URL(t)).WithEnv("EVENT_SECRET="+eventtest.Secret, "DEAD_URL="+dead.URL)
	w.Apply(fmt.Sprintf(`
sources: {ci: {driver: external, queries: [current]}}
notifications:
  healthy: {url: %q, secret_env: EVENT_SECRET}
  dead: {url_env: DEAD_URL, secret_env: EVENT_SECRET}`, healthy.URL))
	listAcceptedTypes := func(receiver *eventtest.Receiver) (eventTypes []weirtype.EventType) {
		for _, request := range receiver.ListRequests() {
			if request.Status == http.StatusOK {
				eventTypes = append(eventTypes, request.Type)
			}
		}
		return eventTypes
	}
	w.RequireSuccess("notifications", "test", "healthy")
	require.Contains(t, w.RequireExitCode(exitFailure, "notifications", "test", "dead").Stderr, "HTTP 503")
	require.NotContains(t, w.RequireSuccess("config", "show").Stdout+w.RequireSuccess("config", "show", "--json").Stdout, "secret-path")

	node, _ := w.Serve()
	w.RequireSuccess("enqueue", "--source", "ci", "build-1")
	report := w.File("grype.json", `{"descriptor":{"name":"grype"},"matches":[{"vulnerability":{"id":"CVE-2099-0001","severity":"High"},"artifact":{"name":"a","version":"1"}}]}`)
	w.RequireSuccess("work", "--drain", "--", "sh", "-c", `test -z "$EVENT_SECRET$DEAD_URL" && cat "$0"`, report, "{}")
	testutil.WaitUntil(t, "the healthy destination to get the finding", func() bool {
		return slices.Contains(listAcceptedTypes(healthy), weirtype.EventFindingNew)
	})
	testutil.WaitUntil(t, "doctor to report the dead destination", func() bool {
		return slices.ContainsFunc(weirtest.Decode[weirtype.HealthCheck](t, w.Run("doctor", "--json").Stdout), func(check weirtype.HealthCheck) bool {
			return check.Check == "notifications" && check.Status == weirtype.HealthProblem
		})
	})
	require.NotContains(t, node.Kill().Stderr, "secret-path")

	dead.SetStatus(http.StatusOK)
	w.Serve()
	testutil.WaitUntil(t, "the recovered destination to get the finding", func() bool {
		return slices.Contains(listAcceptedTypes(dead), weirtype.EventFindingNew)
	})
}

func TestNotifications_NodeWarnsOfUnsetVariable(t *testing.T) {
	t.Parallel()
	w := weirtest.New(t).WithDatabase(pgtest.URL(t))
	applied := w.Apply("{sources: {ci: {driver: external}}, notifications: {chat: {url_env: CHAT_URL, format: slack}}}")
	require.Contains(t, applied.Stdout, "Changed settings: notifications")

	node, _ := w.Serve()

	node.WaitFor("cannot send to a notification destination destination=chat.*CHAT_URL is unset")
}
