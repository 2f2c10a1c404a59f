package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

func (p statusPrinter) printWebhook(stats *weirtype.WebhookStats) {
	if stats == nil {
		return
	}
	if stats.LastEventAt != nil {
		var counts []string
		for _, outcome := range slices.Sorted(maps.Keys(stats.Events)) {
			counts = append(counts, humanize.Number(stats.Events[outcome])+" "+string(outcome))
		}
		p.printField("Webhook", "%s; last from %s %s", strings.Join(counts, ", "), stats.LastSender, humanize.Relative(*stats.LastEventAt, p.status.Now))
	}
	if stats.LastRejectedAt != nil {
		p.printField("Webhook", "%s rejected; last %s: %s", humanize.Count(stats.Rejected, "request", "requests"),
			humanize.Relative(*stats.LastRejectedAt, p.status.Now), stats.LastRejection)
	}
}
