package weirtype

import "time"

// The limits of one request to POST /hooks/{source}.
const (
	MaxWebhookBytes  = 16 << 20
	MaxWebhookEvents = 10_000
)

// WebhookOutcome is what Weir did with a registry's event.
type WebhookOutcome string

// The outcomes of an event.
const (
	// WebhookAdmitted means that the tag will be resolved or, after a delete, the repository listed.
	WebhookAdmitted WebhookOutcome = "admitted"
	// WebhookRepeated means that an earlier event already covers this one.
	WebhookRepeated WebhookOutcome = "repeated"
	// WebhookIgnored is for a pull, a layer, a push without a tag, or any other event that changes no known tag.
	WebhookIgnored WebhookOutcome = "ignored"
	// WebhookUnmatched means that no query of the source selects the repository.
	WebhookUnmatched WebhookOutcome = "unmatched"
	// WebhookFiltered means that the tag patterns reject the tag, or that it is a signature's.
	WebhookFiltered WebhookOutcome = "filtered"
	// WebhookExcluded means that the repository is in exclude_repositories.
	WebhookExcluded WebhookOutcome = "excluded"
	// WebhookCold means that the repository or tag is on hold.
	WebhookCold WebhookOutcome = "cold"
)

// WebhookReceipt is the response to a notification.
type WebhookReceipt struct {
	Sender string                   `json:"sender" doc:"The payload's format, such as distribution or harbor."`
	Events map[WebhookOutcome]int64 `json:"events" doc:"Events by outcome: admitted, repeated, ignored, unmatched, filtered, excluded or cold."`
}

// WebhookStats counts what a source's webhook has received.
type WebhookStats struct {
	Events map[WebhookOutcome]int64 `json:"events"`
	// LastSender and LastEventAt describe the last notification that was accepted.
	LastSender  string     `json:"last_sender,omitempty"`
	LastEventAt *time.Time `json:"last_event_at,omitempty"`
	// Rejected counts the requests with an unknown, malformed or oversized payload.
	Rejected       int64      `json:"rejected"`
	LastRejection  string     `json:"last_rejection,omitempty"`
	LastRejectedAt *time.Time `json:"last_rejected_at,omitempty"`
}
