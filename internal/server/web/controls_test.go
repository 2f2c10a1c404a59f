package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/core/sourcestate"
	"github.com/weirq/weir/internal/server/web"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/servertest"
)

// openReview pauses the source ci and plans a hold.
func (f *fixture) openReview() document {
	f.t.Helper()
	return f.post(http.StatusSeeOther, "/holds/review", url.Values{"source": {"ci"}, "pause": {"yes"}})
}

// applyHold reviews and applies a hold, and returns the audit trail.
func (f *fixture) applyHold(reason string) document {
	f.t.Helper()
	return f.post(http.StatusSeeOther, "/holds/apply", f.openReview().getApplyForm("reason", reason))
}

func (f *fixture) getSourceState() string {
	f.t.Helper()
	source, err := sourcestate.Read(f.t.Context(), f.pool, "ci")
	require.NoError(f.t, err)
	return source.State
}

func TestRoutes_EnforceRolesAndScopes(t *testing.T) {
	f := newFixture(t, twoSources)
	f.enqueue("retired", "a")
	holdHash := f.applyHold("first").find(`name="reverses" value="(\w+)"`)
	f.enqueue("retired", "b")
	form := f.openReview().getApplyForm("reason", "second")
	scanner, revoked := f.server.Token(weirtype.RoleScanner), f.server.Token(weirtype.RoleOperator)
	_, err := auth.RevokeToken(t.Context(), f.pool, revoked)
	require.NoError(t, err)
	scoped, err := auth.CreateToken(t.Context(), f.pool, weirtype.TokenRequest{Role: weirtype.RoleOperator, Sources: []string{"hub"}})
	require.NoError(t, err)

	const control = `(?:action|href)="(/(?:holds/|sources/\w+/|rescan|enqueue)[^"]*)"`
	for _, path := range []string{"/sources/ci", "/sources/hub", "/holds"} {
		require.NotEmpty(t, f.get(path).find(control), path)
	}
	for _, route := range web.ListRoutes() {
		request := strings.NewReplacer("{$}", "", "{name}", "ci").Replace(route)
		switch method, path, _ := strings.Cut(request, " "); method {
		case http.MethodGet:
			expected := http.StatusOK
			if path == "/rescan" || path == "/holds/review" || path == "/coverage.zip" {
				expected = http.StatusForbidden
			}
			require.Empty(t, f.requireStatus(expected, f.server.Do(f.viewer, request+"?name=a&hash="+holdHash, "")).find(control), path)
		case http.MethodPost:
			f.requireStatus(http.StatusForbidden, postForm(f.server, f.viewer, path, form))
			f.server.Do(f.operator, "GET "+path+"?pause=yes&targets=c&"+form.Encode(), "") // must change nothing
		default:
			request = "GET " + request + "nowhere"
		}
		for token, expected := range map[string]int{
			scanner: http.StatusForbidden, scoped.Secret: http.StatusForbidden, revoked: http.StatusUnauthorized, "": http.StatusUnauthorized,
		} {
			require.Equal(t, expected, f.server.Do(token, request, form.Encode()).Status, request)
		}
	}
	require.Equal(t, 1, f.countRows(weirtype.StatusCold))
	require.Equal(t, weirtype.SourcePaused, f.getSourceState())
}

func TestSource_PausesAndResumes(t *testing.T) {
	f := newFixture(t, twoSources)
	require.Contains(t, f.post(http.StatusSeeOther, "/sources/ci/pause", nil).getText(), "ci paused")
	require.Equal(t, weirtype.SourcePaused, f.getSourceState())
	require.Contains(t, f.post(http.StatusSeeOther, "/sources/ci/resume", nil).getText(), "ci running")
	require.Equal(t, weirtype.SourceRunning, f.getSourceState())
}

func TestReview_AppliesOnceOnAnyNode(t *testing.T) {
	f := newFixture(t, twoSources)
	f.enqueue("retired", "a", "b")
	f.enqueue("current", "c")
	f.enqueue("", "d")
	review := f.openReview()
	require.Contains(t, review.getText(), "retired digest pending 2")
	require.Contains(t, review.getText(), "Enqueued without a query. 1")
	form := review.getApplyForm("reason", "no longer ours")
	require.Contains(t, review.getText(), form.Get("hash"))

	f.enqueue("current", "unrelated")
	other := servertest.Start(t, pgtest.Open(t, f.pool.Config().ConnString()))
	reply := postForm(other, f.operator, "/holds/apply", form)
	f.requireStatus(http.StatusSeeOther, reply)
	require.Equal(t, 2, f.countRows(weirtype.StatusCold))
	require.Regexp(t, "Held 2 rows.* no longer ours by token:.* "+form.Get("hash"), f.get(reply.Header.Get("Location")).getText())

	f.enqueue("retired", "later")
	require.Contains(t, f.post(http.StatusSeeOther, "/holds/apply", form).getText(), "applied already")
	require.Equal(t, 2, f.countRows(weirtype.StatusCold))
}

func TestReview_RejectsChangedRows(t *testing.T) {
	f := newFixture(t, twoSources)
	f.enqueue("retired", "a")
	stale := f.openReview().getApplyForm("reason", "typed once")
	f.enqueue("retired", "unreviewed")

	rejected := f.post(http.StatusConflict, "/holds/apply", stale)
	require.Contains(t, rejected.getText(), "changed since your review")
	require.Contains(t, rejected.getText(), "2 rows will become cold")
	require.Equal(t, "typed once", rejected.find(`name="reason" value="([^"]*)"`))
	require.Zero(t, f.countRows(weirtype.StatusCold))

	f.post(http.StatusSeeOther, "/holds/apply", rejected.getApplyForm("reason", "reviewed again"))
	require.Equal(t, 2, f.countRows(weirtype.StatusCold))
}

func TestReview_ShowsRefusalWithRemedy(t *testing.T) {
	f := newFixture(t, twoSources)
	f.enqueue("retired", "a")
	review := f.openReview()
	require.Contains(t, f.post(http.StatusUnprocessableEntity, "/holds/apply", review.getApplyForm("reason", " ")).getText(), "The reason is empty")

	f.post(http.StatusSeeOther, "/sources/ci/resume", nil)
	rejected := f.post(http.StatusConflict, "/holds/apply", review.getApplyForm("reason", "why"))
	require.Regexp(t, "Not applied: source not stopped .* weir source pause ci", rejected.getText())
	require.Zero(t, f.countRows(weirtype.StatusCold))

	paused := f.post(http.StatusSeeOther, "/holds/review", rejected.getApplyForm("pause", "yes", "reason", "why"))
	require.Equal(t, weirtype.SourcePaused, f.getSourceState())
	require.Regexp(t, "ci is now paused .* Cancel and resume ci", paused.getText())
	require.Equal(t, "why", paused.find(`name="reason" value="([^"]*)"`))
	require.Contains(t, f.get("/holds").getText(), "ci is paused")
	require.NotContains(t, f.openReview().getText(), "Cancel and resume", "a review does not undo a pause that it did not make")
}

func TestReview_ReactivatesOneQueryOrAll(t *testing.T) {
	f := newFixture(t, twoSources)
	f.enqueue("one", "a")
	f.enqueue("two", "b", "c")
	fullReactivation := url.Values{"reverses": {f.applyHold("both").find(`name="reverses" value="(\w+)"`)}}

	review := f.get("/holds/review?" + fullReactivation.Encode())
	require.Contains(t, review.getText(), "3 rows will leave cold")
	review = f.post(http.StatusSeeOther, "/holds/review", review.getApplyForm("only", "one"))
	require.Contains(t, f.post(http.StatusSeeOther, "/holds/apply", review.getApplyForm("reason", "part")).getText(), "Reactivated 1 row")
	require.Equal(t, 2, f.countRows(weirtype.StatusCold))

	require.Contains(t, f.get("/holds").getText(), "ci one, two 3 2 both")
	require.Regexp(t, "Reactivated 1 row .*: part .* one digest pending 1 0 two digest pending 2 2", f.get("/hold?hash="+fullReactivation.Get("reverses")).getText())

	review = f.get("/holds/review?" + fullReactivation.Encode())
	trail := f.post(http.StatusSeeOther, "/holds/apply", review.getApplyForm("reason", "rest"))
	require.Zero(t, f.countRows(weirtype.StatusCold))
	require.NotContains(t, trail.getText(), "Plan reactivation")
}
