package config

import "time"

const (
	maxFileBytes = 1 << 20
	// maxValues bounds the file with its aliases expanded, and maxExpandedBytes
	// the text in it.
	maxValues        = 200_000
	maxExpandedBytes = 4 * maxFileBytes
	maxDepth         = 32

	maxSources  = 1000
	maxScanners = 32
	maxAccounts = 32
	maxQueries  = 10_000
	maxPatterns = 100
	// maxExclusions keeps their regular expression within PostgreSQL's limits.
	maxExclusions = 500

	maxPages        = 30
	maxPageSize     = 100
	maxPerTick      = 1000
	maxConcurrency  = 1000
	maxAttempts     = 1000
	maxCount        = 1_000_000_000
	maxDeepInterval = 72 * time.Hour
	maxDuration     = 3650 * day

	day = 24 * time.Hour
)
