package weirtype

// ConfigChange is how a configuration differs from the previous one. Its
// lists are empty rather than nil.
type ConfigChange struct {
	// Version is the active version after the request. It is 0 in a dry run of the first publication.
	Version int64 `json:"version"`
	// Changed is false if the configuration was already active.
	Changed         bool     `json:"changed"`
	AddedSources    []string `json:"added_sources"`
	ChangedSources  []string `json:"changed_sources"`
	RemovedSources  []string `json:"removed_sources"`
	AddedScanners   []string `json:"added_scanners"`
	RemovedScanners []string `json:"removed_scanners"`
	// ChangedSettings names the other settings that differ: notifications, reports, retention, and scanners.NAME.
	ChangedSettings []string       `json:"changed_settings"`
	Retired         []RetiredQuery `json:"retired"`
}

// RetiredQuery is a query that its source no longer lists for that platform.
type RetiredQuery struct {
	Source   string `json:"source"`
	Platform string `json:"platform"`
	Query    string `json:"query"`
	// Rows counts the target_queue rows attributed to the query, in any status.
	Rows int64 `json:"rows"`
	// Waiting counts those of them that are not yet done, failed or cold.
	Waiting int64 `json:"waiting"`
}

// PublishedConfig is the active configuration.
type PublishedConfig struct {
	Version int64 `json:"version"`
	// YAML is a config file with every default explicit.
	YAML string `json:"yaml"`
}

// ConfigRequest publishes a configuration.
type ConfigRequest struct {
	YAML      string `json:"yaml" doc:"The config file's text."`
	Directory string `json:"directory,omitempty" doc:"The absolute base directory of each relative token_file and ca_file."`
	DryRun    bool   `json:"dry_run,omitempty" doc:"Return the changes without publishing."`
}
