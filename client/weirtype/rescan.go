package weirtype

import "time"

// RescanRequest selects rows to be scanned or resolved again.
type RescanRequest struct {
	// TargetFilter's Kind defaults to digest. Its Status is done, failed or deferred;
	// if empty, it means both done and failed.
	TargetFilter
	Targets []string `json:"targets,omitempty" doc:"Only these repositories, digests or external targets."`
	// OlderThan selects only rows whose last result is at least this old.
	OlderThan         time.Duration `json:"-"`
	IncludeSuperseded bool          `json:"include_superseded,omitempty" doc:"Include digests that no tag or pin refers to any more."`
	IncludeRetired    bool          `json:"include_retired,omitempty" doc:"Include rows whose query has left the config."`
	DryRun            bool          `json:"dry_run,omitempty" doc:"Count the rows and change nothing."`
	Progress          ProgressFunc  `json:"-"`
}

// Validate returns an *InvalidError unless the request is well formed.
func (r RescanRequest) Validate() error {
	if err := r.TargetFilter.Validate(); err != nil {
		return err
	}
	switch r.Status {
	case "", StatusDone, StatusFailed, StatusDeferred:
	default:
		return Invalidf("only done, failed and deferred rows can be rescanned, got status %q", r.Status)
	}
	if r.Owner != "" {
		return Invalidf("leased rows cannot be rescanned, so owner must be empty, got %q", r.Owner)
	}
	if r.OlderThan < 0 {
		return Invalidf("the minimum age must not be negative, got %s", r.OlderThan)
	}
	for _, target := range r.Targets {
		if err := CheckText("target", target, maxFilterBytes); err != nil {
			return err
		}
	}
	return nil
}

// The keys of RescanResult.Skipped, besides [StatusCold].
const (
	RescanSkipRetired    = "retired"
	RescanSkipSuperseded = "superseded"
)

// RescanResult counts the rows of a rescan.
type RescanResult struct {
	Requeued int64 `json:"requeued"`
	// Backfilled rows were added for a scanner that is new to the config.
	Backfilled int64 `json:"backfilled"`
	// Skipped counts the matching rows that were not requeued: cold, retired or superseded.
	Skipped map[string]int64 `json:"skipped"`
}
