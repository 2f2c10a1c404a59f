package event_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/event"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/eventtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

const standardFormat = "secret_env: WEIR_TEST_EVENT_SECRET"

func TestMain(m *testing.M) {
	if err := os.Setenv("WEIR_TEST_EVENT_SECRET", eventtest.Secret); err != nil {
		panic(err)
	}
	m.Run()
}

type fixture struct {
	*eventtest.Receiver
	t         *testing.T
	pool      *pgxpool.Pool
	service   *service.Service
	deliverer *event.Deliverer
}

// newFixture publishes the destination "team" with settings, unless they are empty.
func newFixture(t *testing.T, settings string) *fixture {
	t.Parallel()
	pool := pgtest.Pool(t)
	f := &fixture{eventtest.StartReceiver(t), t, pool, service.New(pool, service.Options{Direct: true}), event.NewDeliverer(pool)}
	t.Cleanup(f.service.Close)
	f.publishDestination(settings)
	return f
}

func (f *fixture) publishDestination(settings string) {
	document := "sources: {ci: {driver: external, scan: {max_attempts: 2}}}\n"
	if settings != "" {
		document += fmt.Sprintf("notifications: {team: {url: %q, %s}}", f.URL, settings)
	}
	configtest.Publish(f.t, f.pool, document)
}

func (f *fixture) execSQL(statement string) {
	_, err := f.pool.Exec(f.t.Context(), statement)
	require.NoError(f.t, err)
}

func (f *fixture) countRows(from string) (rowCount int) {
	require.NoError(f.t, f.pool.QueryRow(f.t.Context(), "SELECT count(*) FROM "+from).Scan(&rowCount))
	return rowCount
}

// scanTargets enqueues targets and completes each with outcome, twice as after a lost response.
func (f *fixture) scanTargets(outcome weirtype.Outcome, targets ...string) {
	_, err := f.service.Enqueue(f.t.Context(), targets, weirtype.EnqueueOptions{Source: "ci"})
	require.NoError(f.t, err)
	claims, err := f.service.Claim(f.t.Context(), weirtype.ClaimRequest{Limit: len(targets)})
	require.NoError(f.t, err)
	require.Len(f.t, claims, len(targets))
	acks := weirtype.ConvertEach(claims, func(claim weirtype.Claim) weirtype.Ack { return weirtype.Ack{Lease: claim.Lease, Outcome: outcome} })
	for range 2 {
		_, err = f.service.Complete(f.t.Context(), acks)
		require.NoError(f.t, err)
	}
}

// advanceClock moves the stored times into the past.
func (f *fixture) advanceClock(interval string) {
	f.execSQL(strings.ReplaceAll(`UPDATE weir.event_outbox SET due_at = due_at - $, created_at = created_at - $;
		UPDATE weir.destinations SET next_attempt_at = next_attempt_at - $; UPDATE weir.source_stalls SET since = since - $`, "$", "interval '"+interval+"'"))
}

// deliverDue does what one tick and its jobs do.
func (f *fixture) deliverDue() error {
	names, err := f.deliverer.ListDueDestinations(f.t.Context())
	require.NoError(f.t, err)
	if len(names) == 0 {
		return nil
	}
	return f.deliverer.Deliver(f.t.Context(), names[0])
}

func (f *fixture) listEvents() []string {
	require.NoError(f.t, f.deliverDue())
	return weirtype.ConvertEach(f.ListRequests(), func(request eventtest.Request) string {
		return strings.Join(strings.Fields(fmt.Sprintln(request.Type, request.Data.Source, request.Data.Target, request.Data.ID)), " ")
	})
}

// recordFindings reports a low and a critical advisory in every row, as indexing does.
func (f *fixture) recordFindings(foundAt string) {
	f.execSQL(`INSERT INTO weir.findings (severity, hash, advisory, aliases, search_keys, package, version, type, purl, fixed_version)
		SELECT s, md5(a)::uuid, a, '{}', '{}', E'<!channel> a&b\nc', '1', '', '', '2' FROM (VALUES (2, 'CVE-2099-0001'), (5, 'CVE-2099-0002')) v (s, a) ON CONFLICT DO NOTHING;
		SELECT weir.record_finding_events(id, ARRAY(SELECT id FROM weir.findings), ` + foundAt + `) FROM weir.target_queue`)
}

func TestScanEvents_AreSentOncePerFinalOutcome(t *testing.T) {
	f := newFixture(t, "")
	f.scanTargets(weirtype.Done, "before the destination")
	f.publishDestination(standardFormat + ", events: [scan.done, scan.failed]")
	f.scanTargets(weirtype.Done, "good")
	f.scanTargets(weirtype.Failed, "bad")
	f.scanTargets(weirtype.Retry, "deferred")
	require.ElementsMatch(t, []string{"scan.done ci good", "scan.failed ci bad"}, f.listEvents())
	require.Zero(t, f.countRows("weir.event_outbox"))
}

func TestFindingEvents_RespectSeverityAndSkipTheBacklog(t *testing.T) {
	f := newFixture(t, standardFormat+", min_severity: HIGH")
	f.scanTargets(weirtype.Done, "image")
	f.recordFindings("now() - interval '1 hour'")
	require.Empty(t, f.listEvents())
	f.recordFindings("now()")
	require.Equal(t, []string{"finding.new ci image CVE-2099-0002"}, f.listEvents())
}

func TestRecord_RollsBackWithItsTransaction(t *testing.T) {
	f := newFixture(t, standardFormat)
	require.ErrorIs(t, pgx.BeginFunc(t.Context(), f.pool, func(tx pgx.Tx) error {
		require.NoError(t, event.Record(t.Context(), tx, weirtype.EventHoldApplied, weirtype.EventData{}))
		return os.ErrInvalid
	}), os.ErrInvalid)
	require.Empty(t, f.listEvents())
}

func TestDeliver_SurvivesAnOutageOfOneDay(t *testing.T) {
	f := newFixture(t, standardFormat)
	f.scanTargets(weirtype.Failed, "a", "b", "c")
	for hour := range 24 {
		f.SetStatus([]int{http.StatusTemporaryRedirect, http.StatusGone, http.StatusBadGateway}[hour%3])
		err := f.deliverDue()
		require.ErrorAs(t, err, new(*event.SendError))
		require.NotContains(t, err.Error(), "secret-path")
		require.Len(t, f.ListRequests(), hour+1, "one request per attempt, and no redirect")
		f.advanceClock("1 hour")
	}
	f.SetStatus(http.StatusTooManyRequests)
	require.Error(t, f.deliverDue())
	f.SetStatus(http.StatusNoContent)
	f.advanceClock("20 minutes")
	require.Len(t, f.listEvents(), 25, "Retry-After has not passed")
	f.advanceClock("20 minutes")
	require.Len(t, f.listEvents(), 28)

	targetsByID := map[string]string{}
	for _, request := range f.ListRequests() {
		targetsByID[request.MessageID] = request.Data.Target
	}
	require.Len(t, targetsByID, 3, "an event keeps its id")
	require.Zero(t, f.countRows("weir.event_outbox"))
}

func TestDeliver_GroupsABurstIntoOneEscapedSlackMessage(t *testing.T) {
	f := newFixture(t, "format: slack")
	targets := make([]string, 500)
	for index := range targets {
		targets[index] = fmt.Sprint("image-", index)
	}
	f.scanTargets(weirtype.Done, targets...)
	f.recordFindings("now()")
	f.advanceClock("-1 hour") // the burst is in progress however slow the machine is
	require.NoError(t, f.deliverer.Deliver(t.Context(), "team"))
	require.Empty(t, f.ListRequests())

	f.advanceClock("70 minutes")
	require.Len(t, f.listEvents(), 1)
	require.Regexp(t, `^New critical finding CVE-2099-0002 in 500 images: &lt;!channel&gt; a&amp;b\\nc 1, fixed in 2 \(such as image-\d+\)\nNew low finding CVE-2099-0001 in 500 images.*$`, f.ListRequests()[0].Text)
	require.Zero(t, f.countRows("weir.event_outbox"))
}

func TestRecordStalls_AnnouncesEachLastingStallOnce(t *testing.T) {
	f := newFixture(t, standardFormat)
	stalled := []weirtype.HealthCheck{{Source: "ci", Check: "scanner", Detail: "no worker"}}
	for _, step := range []struct {
		stalls        []weirtype.HealthCheck
		expectedCount int
	}{{stalled, 0}, {nil, 0}, {stalled, 0}, {stalled, 1}, {stalled, 1}, {nil, 1}, {stalled, 1}, {stalled, 2}} {
		require.NoError(t, event.RecordStalls(t.Context(), f.pool, step.stalls))
		require.Len(t, f.listEvents(), step.expectedCount)
		f.advanceClock("6 minutes")
	}
}

func TestSendTest_ReportsTheCauseWithoutTheURL(t *testing.T) {
	f := newFixture(t, standardFormat)
	require.NoError(t, f.deliverer.SendTest(t.Context(), "team"))
	require.Equal(t, []string{"notification.test"}, f.listEvents())
	require.ErrorContains(t, f.deliverer.SendTest(t.Context(), "other"), `unknown destination "other"`)
	f.publishDestination("secret_env: WEIR_TEST_UNSET")
	require.ErrorContains(t, f.deliverer.SendTest(t.Context(), "team"), "WEIR_TEST_UNSET is unset")
	f.URL = strings.Replace(f.URL, "http:", "https:", 1)
	f.publishDestination("format: slack")
	require.EqualError(t, f.deliverer.SendTest(t.Context(), "team"), "send to team: the connection failed")
}

func TestHoldApplied_IsSentOnceForACommittedApply(t *testing.T) {
	f := newFixture(t, "")
	configtest.Publish(t, f.pool, "sources: {ci: {driver: external, queries: [old]}}")
	_, err := f.service.Enqueue(t.Context(), []string{"a", "b"}, weirtype.EnqueueOptions{Source: "ci", Query: "old"})
	require.NoError(t, err)
	f.publishDestination(standardFormat)
	var manifest strings.Builder
	summary, err := f.service.Plan(t.Context(), &manifest, weirtype.PlanRequest{Source: "ci"})
	require.NoError(t, err)
	applyManifest := func() error {
		_, err := f.service.Apply(t.Context(), strings.NewReader(manifest.String()), weirtype.ApplyOptions{Hash: summary.Hash, Reason: "retired", Actor: "test"})
		return err
	}
	require.ErrorAs(t, applyManifest(), new(*weirtype.Refusal), "the source is running")
	_, err = f.service.PauseSource(t.Context(), "ci")
	require.NoError(t, err)
	require.NoError(t, applyManifest())
	require.NoError(t, applyManifest())

	require.Equal(t, []string{"hold.applied ci"}, f.listEvents())
	expected := weirtype.EventData{Source: "ci", Hash: summary.Hash, Action: weirtype.ActionHold, Entries: 2, Actor: "test", Reason: "retired"}
	require.Equal(t, expected, f.ListRequests()[0].Data)
}
