package weirtype

import "time"

// EventType names a kind of event.
type EventType string

// The event types.
const (
	// EventFindingNew is a finding that an image did not have in any earlier report of that scanner.
	EventFindingNew EventType = "finding.new"
	EventScanDone   EventType = "scan.done"
	// EventScanFailed is a row that has become failed. An attempt that will be retried has no event.
	EventScanFailed    EventType = "scan.failed"
	EventSourceStalled EventType = "source.stalled"
	// EventHoldApplied is an applied hold or reactivation.
	EventHoldApplied EventType = "hold.applied"
	// EventTest is sent only by `weir notifications test`.
	EventTest EventType = "notification.test"
)

// Event is the body that a Standard Webhooks destination receives.
type Event struct {
	Type      EventType `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      EventData `json:"data"`
}

// EventData has the fields of every event type. Those that do not apply are omitted.
type EventData struct {
	Source string `json:"source,omitzero"`

	// Target and Scanner are set for scans and findings. So are the other image
	// fields, unless the source is external. Tags holds at most 20.
	Target        string   `json:"target,omitzero"`
	Scanner       string   `json:"scanner,omitzero"`
	Repository    string   `json:"repository,omitzero"`
	Tags          []string `json:"tags,omitzero"`
	Digest        string   `json:"digest,omitzero"`
	ImagePlatform string   `json:"image_platform,omitzero"`

	// These are set for scans.
	Attempt      int    `json:"attempt,omitzero"`
	ReportSHA256 string `json:"report_sha256,omitzero"`

	// These are set for findings.
	ID           string   `json:"id,omitzero"`
	Aliases      []string `json:"aliases,omitzero"`
	Severity     Severity `json:"severity,omitzero"`
	Package      string   `json:"package,omitzero"`
	Version      string   `json:"version,omitzero"`
	FixedVersion string   `json:"fixed_version,omitzero"`

	// These are set for holds.
	Hash    string       `json:"hash,omitzero"`
	Action  PolicyAction `json:"action,omitzero"`
	Entries int64        `json:"entries,omitzero"`
	Actor   string       `json:"actor,omitzero"`

	// Reason is why a hold was applied or a source is stalled.
	Reason string `json:"reason,omitzero"`
}

// NotificationTestRequest names the destination that receives a sample event.
type NotificationTestRequest struct {
	Name string `json:"name" doc:"A key of the config's notifications section."`
}
