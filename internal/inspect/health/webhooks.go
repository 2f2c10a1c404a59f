package health

import (
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// rejectionWarningPeriod is how long a rejected notification is reported if no later one is accepted.
const rejectionWarningPeriod = 24 * time.Hour

func checkWebhook(s Snapshot, source weirtype.SourceStatus) []weirtype.HealthCheck {
	stats := source.Webhook
	if stats == nil || stats.LastRejectedAt == nil || s.Now.Sub(*stats.LastRejectedAt) > rejectionWarningPeriod ||
		stats.LastEventAt != nil && stats.LastEventAt.After(*stats.LastRejectedAt) {
		return nil
	}
	return []weirtype.HealthCheck{newWarning("webhook", "the last notification was rejected: "+stats.LastRejection,
		"have the registry send its default payload, without a template")}
}
