package provider

// Action is the kind of a registry's event.
type Action int

// The actions. ActionOther is any event that is neither a push nor a delete.
const (
	ActionOther Action = iota
	ActionPush
	ActionDelete
)

// Event is one event of a registry's notification. Its fields are not validated.
type Event struct {
	Action Action
	// Repository is a path without a host.
	Repository string
	// OptionalPrefix precedes Repository in some installations only.
	OptionalPrefix string
	Tag, Digest    string
}

// Notification is the content of one webhook request.
type Notification struct {
	// Sender names the payload's format.
	Sender string
	Events []Event
}
