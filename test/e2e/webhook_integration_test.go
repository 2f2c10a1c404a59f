//go:build integration

package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/realregistry"
)

func TestIntegrationWebhook_RegistryNotificationsReplaceListing(t *testing.T) {
	t.Parallel()
	registry := realregistry.Start(t)
	w, pool := newConfiguredWeir(t, "sources:\n"+registry.Source("ours", `queries: ["team/*"]`, "pass_interval: 24h", "resolver: {refresh_interval: off}"))
	node, url := w.Serve("--log-level", "debug")
	waitForSource(t, w, "ours", "the only pass", func(s weirtype.SourceStatus) bool { return s.LastPass != nil && s.LastPass.FinishedAt != nil })
	token := strings.TrimSpace(w.RequireSuccess("token", "create", "--role", "webhook", "--source", "ours").Stdout)
	registry.SendNotifications(url + "/api/v1/hooks/ours?token=" + token)
	waitForImages := func(expected ...string) {
		testutil.WaitUntil(t, "the current images to be "+strings.Join(expected, " "), func() bool {
			return strings.Join(expected, " ") == queryValue[string](t, pool,
				`SELECT coalesce(string_agg(repository || '@' || image_digest, ' ' ORDER BY tag, image_platform), '') FROM weir.current_images`)
		})
	}

	amd64, arm64, moved, other := registry.Image("linux/amd64", "a"), registry.Image("linux/arm64", "b"), registry.Image("linux/amd64", "c"), registry.Image("linux/amd64", "d")
	registry.Push("other/app:1", other)
	registry.PushIndex("team/app:1", amd64, arm64, registry.Attestation())
	waitForImages(registry.Target("team/app", amd64), registry.Target("team/app", arm64))
	registry.Push("team/app:1", moved)
	registry.Push("team/app:2", other)
	waitForImages(registry.Target("team/app", moved), registry.Target("team/app", other))
	registry.Delete("team/app:1")
	waitForImages(registry.Target("team/app", other))

	stats := w.Source("ours").Webhook
	require.Zero(t, stats.Rejected)
	require.Positive(t, stats.Events[weirtype.WebhookIgnored])
	require.EqualValues(t, 1, stats.Events[weirtype.WebhookUnmatched])
	require.Contains(t, w.RequireSuccess("status").Stdout, "last from distribution")
	require.NotContains(t, node.Stop().Stderr, token)
}
