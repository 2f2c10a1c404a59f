package weirtype

import "time"

// PruneRequest selects the history to delete.
type PruneRequest struct {
	// OlderThan is the age of the horizon. Zero means the config's retention.
	OlderThan time.Duration `json:"-"`
	DryRun    bool          `json:"dry_run,omitempty" doc:"Count and delete nothing."`
}

// PruneResult counts what a prune deleted, or in a dry run would delete.
type PruneResult struct {
	Horizon      time.Time `json:"horizon" doc:"Everything that was current at or after this time is kept."`
	DryRun       bool      `json:"dry_run"`
	Results      int64     `json:"results"`
	Reports      int64     `json:"reports"`
	ReportBytes  int64     `json:"report_bytes" doc:"The compressed size of those reports."`
	Tags         int64     `json:"tags" doc:"Ended records of what a tag pointed at."`
	Pins         int64     `json:"pins" doc:"Ended pins."`
	IndexEntries int64     `json:"index_entries" doc:"Packages and findings that no report has any more. A dry run does not count them."`
}

// Storage is the size and growth of an installation.
type Storage struct {
	DatabaseBytes     int64      `json:"database_bytes" doc:"Tables and indexes in the schema weir."`
	ObjectStoreBytes  int64      `json:"object_store_bytes" doc:"Reports in S3, measured daily."`
	GrowthBytesPerDay *int64     `json:"growth_bytes_per_day" doc:"The mean over up to 30 days. Null during the first day."`
	RetentionSeconds  float64    `json:"retention_seconds" doc:"0 if retention is off."`
	PruneHorizon      *time.Time `json:"prune_horizon" doc:"History before this time is incomplete. Null if nothing was pruned."`
}
