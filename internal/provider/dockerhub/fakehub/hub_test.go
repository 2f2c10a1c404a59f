package fakehub_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

const tagsPath = "/v2/namespaces/team/repositories/app/tags"

type caller struct {
	*fakehub.Hub
	t      *testing.T
	bearer string
}

type reply struct {
	status      int
	header      http.Header
	AccessToken string `json:"access_token"`
	Count       int
	Results     []struct {
		Name, Digest string
		RepoName     string `json:"repo_name"`
	}
}

func newLoggedInCaller(t *testing.T) caller {
	t.Helper()
	c := caller{Hub: fakehub.New(), t: t}
	c.SetAccount("ann", "secret")
	c.bearer = c.send(http.MethodPost, "/v2/auth/token", `{"identifier":"ann","secret":"secret"}`).AccessToken
	require.Contains(t, c.bearer, fakehub.BearerMarker)
	return c
}

func (c caller) send(method, path, body string) reply {
	c.t.Helper()
	req := httptest.NewRequestWithContext(c.t.Context(), method, path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+c.bearer)
	recorder := httptest.NewRecorder()
	c.ServeHTTP(recorder, req)
	r := reply{status: recorder.Code, header: recorder.Header()}
	require.NoError(c.t, json.Unmarshal(recorder.Body.Bytes(), &r))
	return r
}

func (c caller) get(path string) reply { return c.send(http.MethodGet, path, "") }

func (c caller) search(query string, page int) reply {
	return c.get(fmt.Sprintf("/v2/search/repositories/?query=%s&page=%d&page_size=100", query, page))
}

func TestHub_RequiresValidBearer(t *testing.T) {
	t.Parallel()
	c := newLoggedInCaller(t)
	require.Equal(t, 200, c.search("a", 1).status)
	require.Equal(t, 401, caller{Hub: c.Hub, t: t}.search("a", 1).status)
	require.Equal(t, 401, c.send(http.MethodPost, "/v2/auth/token", `{"identifier":"ann","secret":"wrong"}`).status)

	c.SetBearerLifetime(0)
	c.bearer = c.send(http.MethodPost, "/v2/auth/token", `{"identifier":"ann","secret":"secret"}`).AccessToken
	require.Equal(t, 401, c.search("a", 1).status)
}

func TestHub_PagesByTotalAndFaults(t *testing.T) {
	t.Parallel()
	c := newLoggedInCaller(t)
	c.SetSearch("a", fakehub.Names("team", 150)...)
	require.Len(t, c.search("a", 2).Results, 50)
	require.Equal(t, 404, c.search("a", 3).status)
	c.SetTotal("a", 300)
	page := c.search("a", 3)
	require.Equal(t, 300, page.Count)
	require.Empty(t, page.Results)

	c.Inject(fakehub.Match{Query: "a", FromPage: 2}, fakehub.Fault{PageSize: 25, Times: 1})
	require.Len(t, c.search("a", 1).Results, 100)
	require.Equal(t, "team/repo-0026", c.search("a", 2).Results[0].RepoName)
	require.Equal(t, "team/repo-0101", c.search("a", 2).Results[0].RepoName)
	require.Equal(t, []int{2, 3, 3, 1, 2, 2}, c.Pages("a"))
}

func TestHub_EnforcesRateLimit(t *testing.T) {
	t.Parallel()
	c := newLoggedInCaller(t)
	c.EnforceLimit(2)
	require.Equal(t, "1", c.search("a", 1).header.Get("X-RateLimit-Remaining"))
	require.Equal(t, 200, c.search("a", 1).status)
	excess := c.search("a", 1)
	require.Equal(t, 429, excess.status)
	require.NotEmpty(t, excess.header.Get("Retry-After"))
}

func TestHub_ServesChangedContents(t *testing.T) {
	t.Parallel()
	c := newLoggedInCaller(t)
	c.SetTags("team/app", fakehub.NewTag("v2", "two"), fakehub.NewTag("v1", "one"), fakehub.NewTag("latest", "one"))
	c.Push("team/app", fakehub.NewTag("latest", "two"))
	c.DeleteTag("team/app", "v1")
	tags := c.get(tagsPath).Results
	require.Len(t, tags, 2)
	require.Equal(t, "latest", tags[0].Name)
	require.Equal(t, tags[1].Digest, tags[0].Digest)
	c.DeleteRepository("team/app")
	require.Equal(t, 404, c.get(tagsPath).status)
}

func TestGenerate_IsValidDistinctAndDeterministic(t *testing.T) {
	t.Parallel()
	c, other := newLoggedInCaller(t), newLoggedInCaller(t)
	c.Generate(500)
	other.Generate(500)
	seen := map[ref.Ref]bool{}
	for page := 1; page <= 5; page++ {
		for _, hit := range c.search("Open%20WebUI!", page).Results {
			name, err := ref.Parse(hit.RepoName)
			require.NoError(t, err)
			seen[name] = true
		}
	}
	require.Len(t, seen, 500)
	require.NotEmpty(t, c.get(tagsPath).Results)
	require.Equal(t, c.get(tagsPath).Results, other.get(tagsPath).Results)
	require.Equal(t, 500, c.get("/v2/namespaces/acme/repositories").Count)
}
