package budget

import (
	"strings"

	"github.com/weirq/weir/internal/base/config"
)

// Host names the provider whose budget a source uses: the host in its URL, with
// the port unless that is 443. It is empty for an external source.
func Host(source config.Source) string {
	_, host, _ := strings.Cut(strings.ToLower(source.URL), "://")
	return strings.TrimSuffix(host, ":443")
}

// PerMinute is the lowest requests_per_minute of the named source and the enabled
// sources on its host.
func PerMinute(cfg *config.Config, name string) int {
	host, lowest := Host(cfg.Sources[name]), cfg.Sources[name].RequestsPerMinute
	for other, source := range cfg.Sources {
		if source.RequestsPerMinute < lowest && cfg.Enabled(other) && Host(source) == host {
			lowest = source.RequestsPerMinute
		}
	}
	return lowest
}
