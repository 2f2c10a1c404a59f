package server_test

import (
	"fmt"
	"net/http"
	"os"
	osexec "os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/server/api"
)

func TestClaims_DocumentedCurlScannerDrainsQueue(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/reference/http.md")
	require.NoError(t, err)
	script := regexp.MustCompile("(?s)```sh\n(#!/bin/sh\n.*?)```").FindSubmatch(page)
	require.NotNil(t, script)

	s := startServer(t)
	targets := enqueueTargets(t, s, 4)
	run := func(token string) (string, error) {
		scan := `printf '%s\n' "$1"; case $1 in "job 0"*) exit 3; esac`
		cmd := osexec.CommandContext(t.Context(), "sh", "-c", string(script[1]), "scanner.sh", "sh", "-c", scan, "scan")
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "WEIR_SERVER=" + s.URL, "WEIR_TOKEN=" + token}
		out, err := cmd.CombinedOutput()
		return strings.TrimSpace(string(out)), err
	}

	out, err := run(s.Token(weirtype.RoleViewer))
	require.Error(t, err)
	require.Contains(t, out, "needs the role scanner")

	out, err = run(s.Token(weirtype.RoleScanner))
	require.NoError(t, err, out)
	require.ElementsMatch(t, targets, strings.Split(out, "\n"))
	require.Equal(t, queue.Counts{Done: 3, Deferred: 1}, readCounts(t, s))
	require.Equal(t, 3, queryInt(t, s, "SELECT count(*) FROM weir.results WHERE result->>'exit_code' = '0' AND owner LIKE 'token:scanner-%'"))
}

func TestClaims_EncodeLargeIDsAsStrings(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	token := s.Token(weirtype.RoleScanner)
	require.JSONEq(t, `{"claims":[]}`, s.Do(token, "POST /api/v1/claims", "{}").Body)

	const id = "9007199254740993" // a float cannot hold it
	execSQL(t, s, "ALTER TABLE weir.target_queue ALTER id RESTART WITH "+id)
	enqueueTargets(t, s, 1)
	claim := decodeResponse[struct{ Claims []struct{ ID, Token string } }](t, s.Do(token, "POST /api/v1/claims",
		`{"scanner":"default","owner":"me","limit":5,"lease_seconds":600,"wait_seconds":0}`)).Claims[0]
	require.Equal(t, id, claim.ID)

	post := func(path, claimToken, claimFields, bodyFields string) string {
		return s.Do(token, "POST /api/v1/claims/"+path, fmt.Sprintf(`{"claims":[{"id":%q,"token":%q%s}]%s}`, id, claimToken, claimFields, bodyFields)).Body
	}
	accepted, rejected := `{"accepted":["`+id+`"],"rejected":[]}`, `{"accepted":[],"rejected":["`+id+`"]}`
	require.JSONEq(t, rejected, post("renew", "no token", "", `,"lease_seconds":60`))
	require.JSONEq(t, rejected, post("complete", "", `,"outcome":"done"`, ""))
	require.JSONEq(t, accepted, post("renew", claim.Token, "", `,"lease_seconds":600.5`))
	require.JSONEq(t, accepted, post("complete", claim.Token, `,"target":"sent back","outcome":"done","result":{"nul":"\u0000"}`, ""))
}

func TestRoutes_RejectInvalidRequestsWithCause(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	token := s.Token(weirtype.RoleOperator)
	ack := func(fields string) string { return `{"claims":[{"token":"t",` + fields + `}]}` }

	for _, c := range []struct {
		request, body string
		status        int
		reason        string
	}{
		{"POST /claims", ``, 400, "body is required"},
		{"POST /claims", `{"limit":`, 422, "unexpected EOF"},
		{"POST /claims", `{}{}`, 422, "after top-level value"},
		{"POST /claims", `{"limt":1}`, 422, `"limt"`},
		{"POST /claims", `{"limit":"1"}`, 422, `"limit" cannot be a JSON string`},
		{"POST /claims", `{"limit":5001}`, 422, "limit of 5000"},
		{"POST /claims", `{"wait_seconds":61}`, 422, "1m0s"},
		{"POST /claims", `{"lease_seconds":1e300}`, 422, "at most 168h"},
		{"POST /claims", `{"scanner":"nope"}`, 404, "expected one of: default"},
		{"POST /claims/complete", ack(`"id":1,"outcome":"done"`), 422, "an id is a JSON string"},
		{"POST /claims/complete", ack(`"id":"x","outcome":"done"`), 422, "not an id"},
		{"POST /claims/complete", ack(`"id":"1","outcome":"cold"`), 422, `no outcome "cold"`},
		{"POST /claims/complete", ack(`"id":"1","outcome":"done","result":"` + strings.Repeat("x", weirtype.MaxResultBytes) + `"`), 422, "limit is 65536"},
		{"POST /enqueue", "{\"source\":\"ci\",\"targets\":[\"\xff\"]}", 422, "UTF-8"},
		{"POST /enqueue", strings.Repeat(" ", weirtype.MaxBodyBytes+1), 413, "too large"},
		{"GET /targets?status=warm", "", 422, "one of pending"},
		{"GET /targets?stat=done", "", 422, "unknown query parameter"},
		{"GET /targets?query=%00", "", 422, "not plain"},
		{"GET /targets?query=50%", "", 422, "invalid URL escape"},
		{"GET /targets?status=done&status=failed", "", 422, "more than once"},
		{"POST /claims/complete", `{"claims":[` + strings.Repeat("{},", 5_000_000) + `{}]}`, 422, "too many claims; the limit is 5000"},
		{"POST /enqueue", `{"targets":[` + strings.Repeat(`"",`, 5_000_000) + `""]}`, 422, "too many list items"},
		{"GET /claims/outstanding?source=ci&source=%00", "", 422, "not plain"},
		{"GET /claims", "", 404, "openapi.json"},
	} {
		reply := s.Do(token, strings.Replace(c.request, " ", " "+weirtype.APIPrefix, 1), c.body)
		require.Equal(t, c.status, reply.Status, "%s: %.200s", c.request, reply.Body)
		require.Contains(t, decodeResponse[weirtype.Problem](t, reply).Detail, c.reason)
		require.Less(t, len(reply.Body), 500, "the request is not echoed")
	}
}

func TestRoutes_RedactDatabaseErrorsAndAbortPartialLists(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	token := s.Token(weirtype.RoleViewer)
	enqueueTargets(t, s, weirtype.MaxBatch+1)
	whole := s.Do(token, "GET /api/v1/targets", "")
	require.Equal(t, weirtype.MaxBatch+1, strings.Count(whole.Body, "\n"))

	// No time.Time holds this, so the page that has the row fails.
	execSQL(t, s, "UPDATE weir.target_queue SET created_at = 'infinity' WHERE id = (SELECT max(id) FROM weir.target_queue)")
	require.Contains(t, s.Do(token, "GET /api/v1/targets", "").Body, "unexpected EOF")

	execSQL(t, s, "UPDATE weir.target_queue SET created_at = 'infinity' WHERE id = 1")
	reply := s.Do(token, "GET /api/v1/targets", "")
	require.Equal(t, http.StatusInternalServerError, reply.Status)
	require.Equal(t, api.InternalFailure, decodeResponse[weirtype.Problem](t, reply).Detail)
}
