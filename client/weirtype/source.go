package weirtype

// The states of a source. One that is both disabled and paused is [SourceDisabled].
const (
	SourceRunning  = "running"
	SourcePaused   = "paused"
	SourceDisabled = "disabled"
)

// SourceState reports whether a source is running, paused or disabled, and whether it has stopped.
type SourceState struct {
	Name  string `json:"name"`
	State string `json:"state"`
	// Paused is the operator's pause flag. It is independent of the config, and persists across its changes.
	Paused bool `json:"paused"`
	// Stopped means that the source is not running and has no pass or retry in progress. A policy apply requires it.
	Stopped bool `json:"stopped"`
	// Leased counts the rows that are still leased to scanners and resolvers.
	Leased int64 `json:"leased"`
}

// PassRequest requests one pass outside the rotation.
type PassRequest struct {
	Source string `json:"source"`
	Query  string `json:"query" doc:"One of the source's configured queries."`
	Deep   bool   `json:"deep,omitempty" doc:"Read every page, without stopping at known repositories."`
}
