//go:build browser

package web_test

import (
	"strings"
	"testing"
)

func TestBrowser_RiverUIKeepsThePageAfterARejectedAction(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	s.open(strings.TrimSpace(s.weir.RequireSuccess("login-link", "--role", "viewer").Stdout))
	s.clickAndNavigate("button")
	s.open(s.url + "/river/queues")
	s.waitForText("#root", "maintenance")

	run(s.browser, s.click(`button[title="Pause"]`))
	s.waitForText("#weir-notice", "needs the role operator")
	s.waitForText("#root", "maintenance")
	s.requireNoConsoleErrors("403")

	s.clickAndNavigate("#weir-bar a")
	s.waitForText("h1", "Overview")
}
