package e2e_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

const externalConfig = `
sources:
  ci: {driver: external, platform: github}
  off: {enabled: false, url: "http://127.0.0.1:1", queries: [x], accounts: [{username: me, token_env: MY_HUB_TOKEN}]}
`

// writeCertificateFiles writes httptest's certificate for 127.0.0.1, and returns a client that trusts it.
func writeCertificateFiles(t *testing.T, w *weirtest.Weir) (cert, key string, browser *http.Client) {
	s := httptest.NewTLSServer(nil)
	s.Close()
	der, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	return w.File("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))),
		w.File("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))), s.Client()
}

func TestWork_ScansOverTLSWithoutLoggingSecrets(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, externalConfig)
	cert, key, browser := writeCertificateFiles(t, w)
	serve, serverURL := w.Serve("--tls-cert", cert, "--tls-key", key, "--log-level", "debug")
	serve.WaitFor("weir login-link")
	w.RequireSuccess("enqueue", "--source", "ci", "one", "two")
	token := weirtest.RunJSON[weirtype.IssuedToken](w, "token", "create", "--role", "scanner", "--name", "far")[0].Secret

	noDatabase := weirtest.New(t)
	buildWorkArgs := func(flags ...string) []string {
		return append(append([]string{"work", "--server", serverURL, "--drain"}, flags...), "--", "sh", "-c", `echo "scanned $0 [$WEIR_TOKEN$MY_HUB_TOKEN]"`, "{}")
	}
	require.Contains(t, noDatabase.RequireExitCode(exitUsage, buildWorkArgs()...).Stderr, envToken)
	remote := noDatabase.WithEnv(envToken+"="+token, "MY_HUB_TOKEN=hunter2")
	require.Contains(t, remote.RequireExitCode(exitFailure, buildWorkArgs()...).Stderr, "certificate")
	scanned := remote.RequireSuccess(buildWorkArgs("--server-ca", cert)...)
	require.ElementsMatch(t, []string{"scanned one []", "scanned two []"}, strings.Split(strings.TrimSpace(scanned.Stdout), "\n"))
	require.Len(t, w.Targets("--status", "done"), 2)

	link, err := url.Parse(strings.TrimSpace(w.RequireSuccess("login-link").Stdout))
	require.NoError(t, err)
	require.Equal(t, serverURL, link.Scheme+"://"+link.Host)
	login, err := http.NewRequestWithContext(t.Context(), http.MethodPost, link.String(), strings.NewReader("secret="+link.Query().Get(auth.LinkParameter)))
	require.NoError(t, err)
	login.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := browser.Transport.RoundTrip(login)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.True(t, resp.Cookies()[0].Secure)

	w.RequireSuccess("token", "revoke", "far")
	require.NotNil(t, weirtest.RunJSON[weirtype.Token](w, "token", "list")[0].RevokedAt)
	rejected := remote.RequireExitCode(exitFailure, buildWorkArgs("--server-ca", cert)...)
	require.Contains(t, rejected.Stderr, "revoked")

	log := serve.Stop()
	require.Equal(t, exitOK, log.Code)
	written := log.Stdout + log.Stderr + scanned.Stderr + rejected.Stderr + w.RequireSuccess("token", "list").Stdout
	require.NotRegexp(t, `weir_[a-z2-7]{26}\b`, strings.ReplaceAll(written, "weir_test_", ""))
}

func TestServe_PrintsLoginLinkOnTerminal(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, externalConfig)
	// script(1) runs a command on a terminal of its own, and passes a termination on.
	ctx, stop := context.WithCancel(t.Context())
	transcriptPath := w.File("screen", "")
	cmd := exec.CommandContext(ctx, "script", "--quiet", "--flush", "--command", "exec "+weirtest.Binary(t)+" serve --listen 127.0.0.1:0", transcriptPath)
	cmd.Env, cmd.Cancel = w.Command().Env, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	require.NoError(t, cmd.Start())
	defer func() {
		stop()
		_ = cmd.Wait()
	}()

	link := regexp.MustCompile(`http://127\.0\.0\.1:\d+/login\?code=weir_\w+`)
	testutil.WaitUntil(t, "a login link", func() bool {
		text, _ := os.ReadFile(transcriptPath)
		return link.Match(text)
	})
}

func TestDoctor_RunsWithoutDatabase(t *testing.T) {
	t.Parallel()
	findings := weirtest.Decode[weirtype.HealthCheck](t, weirtest.New(t).RequireExitCode(exitFailure, "doctor", "--json").Stdout)
	require.Len(t, findings, 1)
	require.Contains(t, findings[0].Remedy, "weir serve")

	w, _ := newConfiguredWeir(t, externalConfig)
	require.Contains(t, w.RequireSuccess("doctor").Stdout, "To do: start `weir serve`.")
}

func TestWork_DrainsSeveralSourcesThroughServer(t *testing.T) {
	t.Parallel()
	w, _ := newConfiguredWeir(t, "sources: {a: {driver: external, platform: ci}, b: {driver: external, platform: ci}}")
	w.RequireSuccess("enqueue", "--source", "a", "one")
	w.RequireSuccess("enqueue", "--source", "b", "two")
	token := weirtest.RunJSON[weirtype.IssuedToken](w, "token", "create", "--role", "scanner", "--name", "worker")[0].Secret
	_, serverURL := w.Serve()
	result := w.WithDatabase("").WithEnv("WEIR_TOKEN="+token).RequireSuccess("work", "--server", serverURL, "--source", "a,b", "--drain", "--", "echo", "{}")
	require.ElementsMatch(t, []string{"one", "two"}, strings.Fields(result.Stdout))
}
