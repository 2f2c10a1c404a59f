package webhook_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/core/push"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/coveragetest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/registrytest"
	"github.com/weirq/weir/internal/testutil/resolvertest"
	"github.com/weirq/weir/internal/testutil/servertest"
)

const hookRequest = "POST /api/v1/hooks/" + coveragetest.Source

type outcomes = map[weirtype.WebhookOutcome]int64

// fixture is a server and a registry. Anchors are resolved only by resolveDue.
type fixture struct {
	*coveragetest.Fixture
	t      *testing.T
	server *servertest.Server
	token  string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, Fixture: coveragetest.New(t)}
	f.server = servertest.Start(t, f.Pool)
	f.token = f.server.Token(weirtype.RoleWebhook)
	return f
}

func formatEvent(action, repository, tag, digest string) string {
	return fmt.Sprintf(`{"action":%q,"target":{"repository":%q,"tag":%q,"digest":%q}}`, action, repository, tag, digest)
}

func formatEvents(events ...string) string { return `{"events":[` + strings.Join(events, ",") + `]}` }

func (f *fixture) post(body string, headers ...string) outcomes {
	f.t.Helper()
	reply := f.server.Do(f.token, hookRequest, body, headers...)
	require.Equal(f.t, http.StatusOK, reply.Status, reply.Body)
	var receipt weirtype.WebhookReceipt
	require.NoError(f.t, json.Unmarshal([]byte(reply.Body), &receipt))
	return receipt.Events
}

func (f *fixture) notify(action, tag, digest string) outcomes {
	f.t.Helper()
	return f.post(formatEvents(formatEvent(action, "team/app", tag, digest)))
}

// pushImage stores an image in team/app and returns its digest.
func (f *fixture) pushImage(tag, content string) string {
	return f.Registry.PushImage("team/app", tag, content, "linux/amd64").Digest.String()
}

// resolveDue resolves anchors until none waits, skipping their delays, and returns the number of attempts.
func (f *fixture) resolveDue() (attemptCount int) {
	f.t.Helper()
	for count := -1; count != 0; attemptCount += count {
		count = f.resolveOnce()
		require.Less(f.t, attemptCount, 100)
	}
	pgtest.CheckQueueInvariants(f.t, f.Pool)
	return attemptCount
}

func (f *fixture) resolveOnce() int {
	f.t.Helper()
	f.Exec(`UPDATE weir.ready SET due_at = due_at - interval '10s'; UPDATE weir.target_queue SET due_at = due_at - interval '10s' WHERE id IN (SELECT target_id FROM weir.ready)`)
	resolver, dispatcher := resolvertest.NewResolver(f.Pool)
	require.NoError(f.t, resolver.Poll(f.t.Context()))
	tasks := dispatcher.TakeTasks()
	for _, task := range tasks {
		if err := resolver.Resolve(f.t.Context(), task); err != nil {
			require.IsType(f.t, &provider.Failure{}, err)
		}
	}
	return len(tasks)
}

func (f *fixture) queryColumn(sql string) []string {
	f.t.Helper()
	rows, _ := f.Pool.Query(f.t.Context(), sql)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(f.t, err)
	return values
}

// listGaps returns each coverage line's tag and gap.
func (f *fixture) listGaps() (gaps []string) {
	f.t.Helper()
	for line, err := range coverage.ListLines(f.t.Context(), f.Pool, weirtype.CoverageFilter{Source: coveragetest.Source}, weirtype.Scope{}) {
		require.NoError(f.t, err)
		if line.Gap == nil {
			gaps = append(gaps, line.Tag+" covered")
		} else {
			gaps = append(gaps, line.Tag+" "+string(*line.Gap))
		}
	}
	return gaps
}

func TestHooks_EverySenderIsResolvedAtTheSourceURL(t *testing.T) {
	f := newFixture(t)
	namedHost := registrytest.Start(t)
	for i, s := range listSamples() {
		digest := f.pushImage("v1", fmt.Sprint(i))
		events := f.post(s.format(namedHost.Host, digest), "Ce-Type: "+s.ceType, "Content-Type: application/vnd.docker.distribution.events.v2+json")
		if s.action == provider.ActionOther {
			require.Equal(t, outcomes{weirtype.WebhookIgnored: 1}, events, s.body)
			require.Zero(t, f.resolveDue(), s.body)
			continue
		}
		require.Equal(t, outcomes{weirtype.WebhookAdmitted: 1}, events, s.body)
		f.resolveDue()
		require.Equal(t, []string{digest}, f.queryColumn(`SELECT digest FROM weir.tags WHERE until IS NULL`), s.body)
	}
	require.Zero(t, namedHost.Count(""))
	require.Equal(t, []string{coveragetest.Query}, f.queryColumn(`SELECT DISTINCT query FROM weir.targets`))
}

func TestHooks_RespectQueriesFiltersAndHolds(t *testing.T) {
	f := newFixture(t)
	f.Enqueue(coveragetest.Source, coveragetest.Query, f.Name("team/held"))
	f.Configure("syft", "other/*")
	f.Pause()
	f.Apply("", "retired")
	f.Configure("syft", coveragetest.Query, "resolver: {exclude_tags: [dev-*]}", "exclude_repositories: [team/old*]")

	require.Equal(t, outcomes{"cold": 2, "unmatched": 1, "filtered": 2, "excluded": 1, "ignored": 5}, f.post(formatEvents(
		formatEvent("push", "team/held", "v1", ""), formatEvent("delete", "team/held", "", ""),
		formatEvent("push", "other/app", "v1", ""),
		formatEvent("push", "team/app", "dev-1", ""), formatEvent("push", "team/app", "sha256-"+sampleHex+".sig", ""),
		formatEvent("push", "team/older", "v1", ""),
		formatEvent("push", "team/app", "", sampleDigest), formatEvent("push", "team/app", sampleDigest, sampleDigest),
		formatEvent("push", "team/../app", "v1", ""), `{"action":"push","target":{"repository":"team/\u0000","tag":"v1"}}`,
		formatEvent("delete", "team/unknown", "", ""),
	)))
	require.Equal(t, []string{"cold"}, f.queryColumn(`SELECT status FROM weir.targets`))

	stats, err := push.ListStats(t.Context(), f.Pool)
	require.NoError(t, err)
	require.EqualValues(t, 5, stats[coveragetest.Source].Events[weirtype.WebhookIgnored])
	require.Equal(t, "distribution", stats[coveragetest.Source].LastSender)
}

func TestHooks_PushedImageIsClaimedBeforeTheBacklog(t *testing.T) {
	f := newFixture(t)
	backlog := make([]string, 1000)
	for i := range backlog {
		backlog[i] = fmt.Sprintf("%s@sha256:%064x", f.Name("team/backlog"), i)
	}
	_, err := queue.Admit(t.Context(), f.Pool, queue.Admission{Source: coveragetest.Source, Kind: queue.KindDigest, Targets: backlog})
	require.NoError(t, err)
	digest := f.pushImage("v1", "a")
	f.notify("push", "v1", digest)
	f.resolveDue()

	claims, err := f.Queue.Claim(t.Context(), weirtype.ClaimRequest{Scanner: "syft", Owner: "test", Limit: 1, Lease: time.Hour})
	require.NoError(t, err)
	require.Equal(t, f.Name("team/app@"+digest), claims[0].Target)

	f.Complete(claims, weirtype.Done, "")
	f.Rescan()
	require.Equal(t, []string{"0"}, f.queryColumn(`SELECT DISTINCT priority::text FROM weir.targets WHERE kind = 'digest'`), "a rescan has no raised priority")
}

func TestHooks_StormCostsOneResolvePerTag(t *testing.T) {
	f := newFixture(t)
	f.Discover("team/app")
	f.pushImage("base", "base")
	f.resolveDue()
	const tagCount, requestCount, eventCount = 10, 200, 10_000
	var events []string
	for i := range tagCount {
		tag := fmt.Sprint("v", i)
		events = append(events, formatEvent("push", "team/app", tag, f.pushImage(tag, tag)))
	}
	body := formatEvents(slices.Repeat(events, eventCount/requestCount/tagCount)...)
	for range 2 { // before and after the tags are resolved
		var senders sync.WaitGroup
		for range 4 {
			senders.Go(func() {
				for range requestCount / 8 {
					assert.Equal(t, http.StatusOK, f.server.Do(f.token, hookRequest, body).Status)
				}
			})
		}
		senders.Wait()
		f.resolveDue()
	}

	require.Equal(t, tagCount, f.Registry.Count("HEAD /v2/team/app/manifests/v"))
	require.Equal(t, 1, f.Registry.Count("/tags/list"))
	stats, err := push.ListStats(t.Context(), f.Pool)
	require.NoError(t, err)
	require.Equal(t, outcomes{"admitted": tagCount, "repeated": eventCount - tagCount}, stats[coveragetest.Source].Events)
}

func TestHooks_EventsWithoutDigestAreDebounced(t *testing.T) {
	f := newFixture(t)
	f.pushImage("v1", "a")
	f.notify("push", "v1", "")
	f.resolveDue()
	f.Exec(`UPDATE weir.target_queue SET updated_at = '2100-01-01Z' WHERE target LIKE '%:v1'`)

	f.notify("push", "v1", "")

	require.Equal(t, []string{"00:00:02"}, f.queryColumn(`SELECT (due_at - '2100-01-01Z')::text FROM weir.targets WHERE kind = 'anchor' AND status = 'pending'`))
}

func TestHooks_PushDuringResolveCausesAnother(t *testing.T) {
	f := newFixture(t)
	first := f.pushImage("v1", "a")
	f.Discover("team/app")
	f.resolveDue()
	var second string
	f.Registry.Intercept("/manifests/v1", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		if second == "" {
			second = f.pushImage("v1", "b")
			f.notify("push", "v1", second)
		}
	})
	f.notify("push", "v1", first)

	require.Equal(t, 2, f.resolveDue())
	require.Equal(t, []string{second}, f.queryColumn(`SELECT digest FROM weir.tags WHERE until IS NULL`))
}

func TestHooks_EventBeforeTheTagIsUpdatedIsRetried(t *testing.T) {
	f := newFixture(t)
	f.pushImage("v1", "old")
	f.Discover("team/app")
	f.resolveDue()
	digest := f.pushImage("", "new")
	f.post(formatEvents(formatEvent("push", "team/app", "v1", digest), formatEvent("push", "team/app", "v2", digest), formatEvent("push", "team/app", "absent", digest)))
	f.resolveOnce()

	f.pushImage("v1", "new")
	f.pushImage("v2", "new")
	require.Equal(t, 2+3, f.resolveDue(), "the absent tag has three retries")
	require.Equal(t, []string{digest, digest}, f.queryColumn(`SELECT digest FROM weir.tags WHERE until IS NULL`))
	require.Equal(t, []string{"v1 waiting", "v2 waiting"}, f.listGaps())
}

func TestHooks_PushedTagIsRefreshedByItsRepositoryOnly(t *testing.T) {
	f := newFixture(t)
	f.Discover()
	for _, tag := range []string{"deleted", "enqueued", "filtered"} {
		f.notify("push", tag, f.pushImage(tag, tag))
	}
	require.Contains(t, f.listGaps(), "deleted not_resolved")
	f.Enqueue(coveragetest.Source, "", f.Name("team/app:enqueued"))
	f.resolveDue()
	f.Scan(weirtype.Done, "")

	f.Configure("syft", coveragetest.Query, "resolver: {exclude_tags: [enqueued, filtered]}")
	f.Registry.DeleteTag("team/app", "deleted")
	f.notify("delete", "deleted", "")
	require.Equal(t, 1, f.resolveDue())
	require.Equal(t, []string{"enqueued covered", "filtered filtered"}, f.listGaps())

	f.Exec(`UPDATE weir.revisits SET settled_at = settled_at - interval '2 hours'`)
	require.NoError(t, queue.Sweep(t.Context(), f.Pool))
	require.Equal(t, 2, f.resolveDue(), "the repository and the enqueued tag")
}

func TestHooks_RejectedPayloadIsRecorded(t *testing.T) {
	f := newFixture(t)
	require.Equal(t, http.StatusRequestEntityTooLarge, f.server.Do(f.token, hookRequest, strings.Repeat(" ", weirtype.MaxWebhookBytes+1)).Status)
	reply := f.server.Do(f.token, hookRequest, `{"image":"team/app"}`)
	require.Equal(t, http.StatusUnprocessableEntity, reply.Status)
	require.Contains(t, reply.Body, "unknown payload")

	stats, err := push.ListStats(t.Context(), f.Pool)
	require.NoError(t, err)
	require.EqualValues(t, 2, stats[coveragetest.Source].Rejected)
	require.Contains(t, stats[coveragetest.Source].LastRejection, "unknown payload")
	for _, request := range []string{"GET /sources/" + coveragetest.Source, "GET /api/v1/status"} {
		require.Contains(t, f.server.Do(f.server.Token(weirtype.RoleViewer), request, "").Body, "unknown payload", request)
	}
	require.Equal(t, http.StatusNotFound, f.server.Do(f.token, "POST /api/v1/hooks/absent", formatEvents()).Status)
	require.Contains(t, f.server.Do(f.token, "POST /api/v1/hooks/ci", formatEvents()).Body, "is external")
}

func TestHooks_QueryTokenIsForTheWebhookRoleAndRoute(t *testing.T) {
	f := newFixture(t)
	createScopedToken := func(source string) string {
		issued, err := auth.CreateToken(t.Context(), f.Pool, weirtype.TokenRequest{Role: weirtype.RoleWebhook, Sources: []string{source}})
		require.NoError(t, err)
		return issued.Secret
	}
	operator := f.server.Token(weirtype.RoleOperator)
	for token, expected := range map[string]int{
		f.token: http.StatusOK, createScopedToken(coveragetest.Source): http.StatusOK,
		createScopedToken("ci"): http.StatusForbidden, operator: http.StatusForbidden, "weir_unknown": http.StatusUnauthorized,
	} {
		reply := f.server.Do("a.google.jwt", hookRequest+"?token="+token, formatEvents())
		require.Equal(t, expected, reply.Status, reply.Body)
		require.NotContains(t, reply.Body, token)
	}
	require.Equal(t, http.StatusUnauthorized, f.server.Do("", "GET /api/v1/status?token="+operator, "").Status)
}

func TestHooks_NotificationFollowsARename(t *testing.T) {
	f := newFixture(t)
	operations := service.New(f.Pool, service.Options{Direct: true})
	defer operations.Close()

	receipt, err := operations.ReceiveNotification(t.Context(), coveragetest.Source, func() (provider.Notification, error) {
		configtest.Publish(t, f.Pool, "sources:\n"+f.Registry.Source("new", "renamed_from: "+coveragetest.Source, `queries: ["team/*"]`))
		return provider.Notification{Events: []provider.Event{{Action: provider.ActionPush, Repository: "team/app", Tag: "v1"}}}, nil
	})

	require.NoError(t, err)
	require.Equal(t, outcomes{"admitted": 1}, receipt.Events)
	require.Equal(t, outcomes{"admitted": 1}, f.notify("push", "v2", ""))
	require.Equal(t, []string{"new"}, f.queryColumn(`SELECT DISTINCT source FROM weir.targets`))
}
