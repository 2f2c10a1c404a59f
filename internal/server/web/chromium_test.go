//go:build browser

package web_test

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil"
)

// browser is one tab of a headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu            sync.Mutex
	consoleErrors []string
}

// trustCertificate makes the browser accept one certificate, and no other that is invalid.
func trustCertificate(certificate *x509.Certificate) chromedp.ExecAllocatorOption {
	hash := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(hash[:]))
}

func openBrowser(t *testing.T, options ...chromedp.ExecAllocatorOption) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	require.NoError(t, err, "`make test-browser` installs it")
	ctx, stop := chromedp.NewExecAllocator(t.Context(), append(slices.Concat(chromedp.DefaultExecAllocatorOptions[:], options),
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 800), chromedp.WSURLReadTimeout(testutil.Timeout),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-back-forward-cache", true), // Back must request the page again
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(ctx))

	b := &browser{t: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			// Chromium reports a violation of the content policy as a console error.
			if err == nil && (m.Type == chromedp.ConsoleError || m.IsException()) {
				b.mu.Lock()
				b.consoleErrors = append(b.consoleErrors, m.Text)
				b.mu.Unlock()
			}
		}
	}()
	return b
}

// requireNoConsoleErrors logs an error of its own, so that all earlier ones have arrived when that has.
func (b *browser) requireNoConsoleErrors(except ...string) {
	b.t.Helper()
	const last = "end of the test"
	evaluate[any](b, fmt.Sprintf("console.error(%q), true", last))
	testutil.WaitUntil(b.t, "the console", func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		if n := len(b.consoleErrors); n == 0 || b.consoleErrors[n-1] != last {
			return false
		}
		require.Empty(b.t, slices.DeleteFunc(b.consoleErrors[:len(b.consoleErrors)-1], func(message string) bool {
			return slices.ContainsFunc(except, func(text string) bool { return strings.Contains(message, text) })
		}))
		return true
	})
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testutil.Timeout)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return value
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](expression))
}

func (b *browser) open(url string) {
	b.t.Helper()
	run(b, chromedp.Navigate(url))
}

// click waits for an element and returns the action that clicks it. It uses no
// coordinates, since a refresh may move the element at any moment.
func (b *browser) click(selector string) chromedp.Action[chromedp.Void] {
	b.t.Helper()
	testutil.WaitUntil(b.t, selector, func() bool {
		return evaluate[bool](b, fmt.Sprintf("!!document.querySelector(%q)?.checkVisibility()", selector))
	})
	return chromedp.Evaluate[chromedp.Void](fmt.Sprintf("document.querySelector(%q).click()", selector))
}

// clickAndNavigate clicks an element and waits for the next page.
func (b *browser) clickAndNavigate(selector string) {
	b.t.Helper()
	b.navigate(b.click(selector))
}

// navigate runs an action and waits for the page that it loads.
func (b *browser) navigate(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testutil.Timeout)
	defer cancel()
	_, err := chromedp.RunResponse(ctx, action)
	require.NoError(b.t, err)
}

func (b *browser) typeText(selector, text string) {
	b.t.Helper()
	run(b, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// waitForText waits until the element shows the text.
func (b *browser) waitForText(selector, text string) {
	b.t.Helper()
	testutil.WaitUntil(b.t, fmt.Sprintf("%s to show %q", selector, text), func() bool {
		return evaluate[bool](b, fmt.Sprintf("!!document.querySelector(%q)?.innerText.includes(%q)", selector, text))
	})
}

// requireEscapedMarkup requires that the page shows each kind of injected markup, and interprets none.
func (b *browser) requireEscapedMarkup(kinds ...string) {
	b.t.Helper()
	for _, kind := range kinds {
		b.waitForText("main", kind+markup)
	}
	require.False(b.t, evaluate[bool](b, `!!document.getElementById("injected")`))
}
