//go:build browser

package web_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// openTLSSite is openSite over HTTPS, with httptest's certificate for 127.0.0.1.
func openTLSSite(t *testing.T) site {
	source := httptest.NewTLSServer(nil)
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)

	s := newSite(t, trustCertificate(source.Certificate()))
	encode := func(name, blockType string, der []byte) string {
		return s.weir.File(name, string(pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der})))
	}
	s.serve, s.url = s.weir.Serve("--tls-cert", encode("cert.pem", "CERTIFICATE", source.Certificate().Raw), "--tls-key", encode("key.pem", "PRIVATE KEY", key))
	require.True(t, strings.HasPrefix(s.url, "https://"), s.url)
	s.logIn()
	return s
}

func TestBrowser_EnqueuesAndRetriesOverTLS(t *testing.T) {
	t.Parallel()
	s := openTLSSite(t)
	s.open(s.url + "/enqueue?source=ci")
	s.typeText("#targets", "first\nsecond")
	s.clickAndNavigate("#enqueue button")
	s.waitForText("#enqueued", "2 rows added")
	s.failScans()

	s.open(s.url)
	s.clickAndNavigate("#gaps")
	s.waitForText("#reasons", "failed")
	s.clickAndNavigate(`#lines a[href="/target?name=first"]`)
	s.waitForText(".stderr", "no space left")
	s.clickAndNavigate(".rescan button")
	s.waitForText("#requeued", "1 row queued again")

	s.open(s.url)
	s.clickAndNavigate("#failed a")
	s.waitForText("#rows", "second")
	s.clickAndNavigate("#rescan")
	s.waitForText("#preview", "1 row will be queued again")
	s.clickAndNavigate("#confirm button")
	s.waitForText("#requeued", "1 row queued again")
	require.Len(t, s.weir.Targets("--status", "pending"), 2)
	s.requireNoConsoleErrors()
}

// failScans fails every due row of the source ci, as a scanner's last attempt does.
func (s site) failScans() {
	s.t.Helper()
	f := &fixture{t: s.t, pool: s.pool, queue: newQueue(s.t, s.pool)}
	for range s.weir.Targets("--source", "ci", "--status", "pending") {
		f.completeNext("failed", `{"exit_code": 1, "stderr_tail": "no space left"}`)
	}
}

func TestBrowser_LoginSurvivesADoubleClickAndExplainsItsEnd(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.serve, s.url = s.weir.Serve()
	s.open(strings.TrimSpace(s.weir.RequireSuccess("login-link").Stdout))
	// The first click of a double click: its response, and so its cookie, is discarded.
	run(s.browser, chromedp.Evaluate[chromedp.Void](`fetch("/login", {
		method: "POST", body: new URLSearchParams(new FormData(document.forms[0])), credentials: "omit", redirect: "manual",
	}).then((response) => { document.body.append("first click: " + response.type) }), undefined`))
	s.waitForText("body", "first click: opaqueredirect")
	s.clickAndNavigate("button")
	s.waitForText("h1", "Overview")

	s.open(s.url + "/sources/ci")
	const submitTwice = `[1, 2].map(() => document.querySelector("#pause").dispatchEvent(new SubmitEvent("submit", {bubbles: true, cancelable: true})))`
	require.Equal(t, []bool{true, false}, evaluate[[]bool](s.browser, submitTwice), "the second submission of a form is cancelled")

	s.open(s.url + "/sources/ci")
	run(s.browser, chromedp.Evaluate[chromedp.Void](`fetch("/logout", {method: "POST"}).then(() => { document.querySelector(".who").append("ended") }), undefined`))
	s.waitForText(".who", "ended")
	s.clickAndNavigate("#pause button")
	s.waitForText("main", "the login has ended, so nothing was changed")
	require.Equal(t, "running", s.weir.Source("ci").State)
}

func TestBrowser_RefreshKeepsFocusAndItsSetting(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	s.enqueue("current", "image-b", "image-c")
	s.open(s.url + "/targets?q=image-")
	const link = `#hits a[href="/target?name=image-b"]`
	evaluate[bool](s.browser, fmt.Sprintf("document.querySelector(%q).focus(), true", link))
	s.enqueue("current", "image-a")
	s.waitForText("#hits", "image-a")
	require.Equal(t, "image-b", evaluate[string](s.browser, "document.activeElement.textContent"))

	run(s.browser, s.click("#live"))
	s.open(s.url + "/scanners")
	require.False(t, evaluate[bool](s.browser, `document.getElementById("live").checked`))
}

// goBack navigates to the previous history entry, and waits until selector shows text.
func (s site) goBack(selector, text string) {
	s.t.Helper()
	s.navigate(chromedp.Evaluate[chromedp.Void]("history.back()"))
	s.waitForText(selector, text)
}
