package web_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/servertest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestMain(m *testing.M) { weirtest.Main(m) }

// markup would add an element, and leave an attribute, if it were not escaped.
const markup = `"><img id=injected src=x>'&amp;`

// No job runs in these tests, so nothing is ever sent to hub's url.
const twoSources = `
scanners: [syft]
sources:
  ci: {driver: external, platform: github, queries: [current]}
  hub: {driver: dockerhub-search, url: "http://127.0.0.1:1", queries: [nginx, redis]}
`

type fixture struct {
	t                *testing.T
	pool             *pgxpool.Pool
	queue            *queue.Queue
	server           *servertest.Server
	operator, viewer string
}

// newFixture serves a new installation, with config published unless it is empty.
func newFixture(t *testing.T, config string) *fixture {
	t.Parallel()
	f := &fixture{t: t, pool: pgtest.Pool(t)}
	if config != "" {
		configtest.Publish(t, f.pool, config)
	}
	f.queue, f.server = newQueue(t, f.pool), servertest.Start(t, f.pool)
	f.operator, f.viewer = f.server.Token(weirtype.RoleOperator), f.server.Token(weirtype.RoleViewer)
	return f
}

func newQueue(t *testing.T, pool *pgxpool.Pool) *queue.Queue {
	q := queue.New(pool)
	t.Cleanup(q.Close)
	return q
}

func (f *fixture) exec(sql string, args ...any) {
	f.t.Helper()
	_, err := f.pool.Exec(f.t.Context(), sql, args...)
	require.NoError(f.t, err)
}

// enqueue adds targets to the source ci.
func (f *fixture) enqueue(query string, targets ...string) {
	f.t.Helper()
	configtest.RetireQueries(f.t, f.pool, "ci", query) // no effect on a configured query
	_, err := enqueue.New(f.pool).Enqueue(f.t.Context(), targets, weirtype.EnqueueOptions{Source: "ci", Query: query})
	require.NoError(f.t, err)
}

func (f *fixture) claim(owner string, n int) []weirtype.Claim {
	f.t.Helper()
	claims, err := f.queue.Claim(f.t.Context(), weirtype.ClaimRequest{Owner: owner, Limit: n, Lease: time.Hour, Wait: weirtype.MaxWait})
	require.NoError(f.t, err)
	require.Len(f.t, claims, n)
	return claims
}

// completeNext claims the next digest and acknowledges it.
func (f *fixture) completeNext(outcome weirtype.Outcome, result string) {
	f.t.Helper()
	_, err := f.queue.Complete(f.t.Context(), []weirtype.Ack{{Lease: f.claim("worker", 1)[0].Lease, Outcome: outcome, Result: []byte(result)}})
	require.NoError(f.t, err)
}

// get returns a page as an operator sees it.
func (f *fixture) get(path string) document {
	f.t.Helper()
	return f.requireStatus(http.StatusOK, f.server.Do(f.operator, "GET "+path, ""))
}

// post sends a form as an operator, and follows a redirect.
func (f *fixture) post(status int, path string, form url.Values) document {
	f.t.Helper()
	reply := postForm(f.server, f.operator, path, form)
	if page := f.requireStatus(status, reply); status != http.StatusSeeOther {
		return page
	}
	return f.get(reply.Header.Get("Location"))
}

func postForm(server *servertest.Server, token, path string, form url.Values) servertest.Reply {
	return server.Do(token, "POST "+path, form.Encode(), "Content-Type: application/x-www-form-urlencoded")
}

func (f *fixture) requireStatus(status int, reply servertest.Reply) document {
	f.t.Helper()
	require.Equal(f.t, status, reply.Status, reply.Body)
	return document(reply.Body)
}

// document is a page's HTML.
type document string

var tags = regexp.MustCompile(`<[^>]*>`)

// getText returns the visible text, with single spaces.
func (d document) getText() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(string(d), " "))), " ")
}

// find returns the first group of the pattern's first match, unescaped, or "".
func (d document) find(pattern string) string {
	if m := regexp.MustCompile(pattern).FindStringSubmatch(string(d)); m != nil {
		return html.UnescapeString(m[1])
	}
	return ""
}

// getLink returns the URL of the pager's link "next" or "prev", or "".
func (d document) getLink(rel string) string { return d.find(`rel="` + rel + `" href="([^"]*)"`) }

// getLastTable returns the page from the body of its last table.
func (d document) getLastTable() string {
	_, rows, _ := strings.CutLast(string(d), "<tbody>")
	return rows
}

// listTargetLinks returns the names of the targets that the last table links to.
func (d document) listTargetLinks() (names []string) {
	for _, m := range regexp.MustCompile(`href="/target\?name=([^"]*)"`).FindAllStringSubmatch(d.getLastTable(), -1) {
		names = append(names, m[1])
	}
	return names
}

// getApplyForm returns the hidden fields of a review's form, and the given names and values.
func (d document) getApplyForm(namesAndValues ...string) url.Values {
	_, rest, _ := strings.Cut(string(d), `<form id="apply"`)
	form, _, _ := strings.Cut(rest, "</form>")
	values := url.Values{}
	for _, m := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(form, -1) {
		values.Set(m[1], html.UnescapeString(m[2]))
	}
	for i := 0; i < len(namesAndValues); i += 2 {
		values.Set(namesAndValues[i], namesAndValues[i+1])
	}
	return values
}
