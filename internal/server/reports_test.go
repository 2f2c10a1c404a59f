package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/servertest"
)

func TestScope_LimitsReports(t *testing.T) {
	t.Parallel()
	const content = "<!doctype html><script>alert(1)</script>"
	ctx, pool := t.Context(), pgtest.Pool(t)
	configtest.Publish(t, pool, "scanners: [a, b]\nsources: {ci: {driver: external, platform: github}, other: {driver: external, platform: gitlab}}")
	s := servertest.Start(t, pool)
	openRemote := func(role weirtype.Role, scope weirtype.Scope) service.Backend {
		_, _, remote := openBackends(t, s, weirtype.TokenRequest{Role: role, Scope: scope})
		return remote
	}
	operator := openRemote(weirtype.RoleOperator, weirtype.Scope{})
	_, err := operator.Enqueue(ctx, []string{"job"}, weirtype.EnqueueOptions{Source: "ci"})
	require.NoError(t, err)
	claims, err := operator.Claim(ctx, weirtype.ClaimRequest{Scanner: "a"})
	require.NoError(t, err)
	lease := claims[0].Lease
	stored, err := operator.UploadReport(ctx, lease, strings.NewReader(content), -1)
	require.NoError(t, err)

	otherScopes := []weirtype.Scope{{Scanners: []string{"b"}}, {Sources: []string{"other"}}}
	for _, scope := range otherScopes {
		scanner := openRemote(weirtype.RoleScanner, scope)
		_, err = scanner.UploadReport(ctx, lease, strings.NewReader(content), -1)
		require.ErrorIs(t, err, weirtype.ErrForbidden)
		require.ErrorIs(t, scanner.CopyInput(ctx, io.Discard, lease), weirtype.ErrForbidden)
	}
	_, err = operator.Complete(ctx, []weirtype.Ack{{Lease: lease, Outcome: weirtype.Done, ReportSHA256: stored.SHA256}})
	require.NoError(t, err)
	for _, scope := range otherScopes {
		require.ErrorIs(t, openRemote(weirtype.RoleAuditor, scope).CopyReport(ctx, io.Discard, stored.SHA256), weirtype.ErrForbidden)
	}
	auditor := openRemote(weirtype.RoleAuditor, weirtype.Scope{Scanners: []string{"a"}, Sources: []string{"ci"}})
	require.NoError(t, auditor.CopyReport(ctx, io.Discard, stored.SHA256))

	reply := s.Do(s.Token(weirtype.RoleAuditor), "GET /api/v1/reports/"+stored.SHA256, "")
	require.Equal(t, http.StatusOK, reply.Status)
	require.Equal(t, content, reply.Body)
	require.Equal(t, "attachment", reply.Header.Get("Content-Disposition"))
	require.Equal(t, weirtype.MediaBinary, reply.Header.Get("Content-Type"))
	require.Equal(t, "nosniff", reply.Header.Get("X-Content-Type-Options"))
}
