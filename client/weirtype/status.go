package weirtype

import (
	"fmt"
	"time"
)

// Status is the installation's state at one time. Its lists and maps are never nil.
type Status struct {
	// Now is the database's time, to which the other times are relative.
	Now time.Time `json:"now"`
	// ConfigVersion is 0 if nothing has been published.
	ConfigVersion int64    `json:"config_version"`
	Scanners      []string `json:"scanners"`
	// Nodes are the live `weir serve` processes.
	Nodes []Node `json:"nodes"`
	// Sources are sorted by name. One that was removed from the config stays while it has rows.
	Sources []SourceStatus `json:"sources"`
	// Problems are the health checks that did not pass: problems, then warnings.
	Problems []HealthCheck `json:"problems"`
}

// Node is one running `weir serve`.
type Node struct {
	ID        string    `json:"id"`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"started_at"`
	SeenAt    time.Time `json:"seen_at"`
}

// SourceStatus is one source's state and work.
type SourceStatus struct {
	Name     string `json:"name"`
	Driver   string `json:"driver"`
	Platform string `json:"platform"`
	// State is [SourceRunning], [SourcePaused] or [SourceDisabled].
	State string `json:"state"`
	// Configured is false once the source has been removed from the config.
	Configured bool `json:"configured"`

	Anchors Counts `json:"anchors"`
	// Digests is the sum over Scanners.
	Digests Counts `json:"digests"`
	// Scanners has every configured scanner, and each removed one that has rows.
	Scanners map[string]Counts `json:"scanners"`
	// Backlog is the pending and deferred anchors and digests. It excludes cold rows.
	Backlog int64 `json:"backlog"`
	// RemovedScannerBacklog is the pending and deferred rows of removed scanners. The
	// other counts exclude them until the scanner is configured again.
	RemovedScannerBacklog int64 `json:"removed_scanner_backlog"`
	// Skipped counts the current tags and images that were not queued, by reason.
	Skipped map[string]int64 `json:"skipped"`

	// Cursor is the next query. It is empty for a source that has no passes.
	Cursor string `json:"cursor"`
	// Passing is the query whose pass is in progress.
	Passing *string `json:"passing"`
	// NextPassAt is nil while a pass is in progress, and while none can start.
	NextPassAt *time.Time `json:"next_pass_at"`
	// NextDeepAt is when the first query becomes, or became, due for a deep pass.
	NextDeepAt *time.Time `json:"next_deep_at"`
	// LastPass is the pass that started last.
	LastPass *Pass `json:"last_pass"`
	// Failure is the latest unresolved failure of a query.
	Failure *SourceFailure `json:"failure"`
	Retries RetryCounts    `json:"retries"`
	// Queries are in rotation order.
	Queries []QueryState `json:"queries"`

	// Webhook is nil until the source has received a notification.
	Webhook *WebhookStats `json:"webhook"`
	// Budget is that of the source's provider. It is nil until the first request.
	Budget *Budget `json:"budget"`
	// MissingCredentials is nil unless a live node lacks them.
	MissingCredentials *MissingCredentials `json:"missing_credentials"`
}

// SourceFailure is a [QueryFailure] with its query and remedy.
type SourceFailure struct {
	Query string `json:"query"`
	QueryFailure
	Remedy string `json:"remedy"`
}

// MissingCredentials names the nodes that lack a source's credentials.
type MissingCredentials struct {
	// Remedy is, for example, "set DOCKERHUB_USERNAME and DOCKERHUB_TOKEN".
	Remedy string   `json:"remedy"`
	Nodes  []string `json:"nodes"`
}

// FormatCause formats a failure's category with its HTTP status. Either may be nil.
func FormatCause(category *string, httpStatus *int32) string {
	switch {
	case category == nil:
		return ""
	case httpStatus == nil:
		return *category
	}
	return fmt.Sprintf("%s (HTTP %d)", *category, *httpStatus)
}
