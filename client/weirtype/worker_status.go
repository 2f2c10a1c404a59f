package weirtype

import "time"

// WorkerStatus is the live workers, and the due digests that none is scanning.
type WorkerStatus struct {
	// Workers are sorted by scanner and owner.
	Workers []Worker
	Stalled []StalledBacklog
	// IsPartial means that there are too many leases for all to be counted.
	IsPartial bool
}

// Worker is an owner that holds leases for a scanner, or requested some recently.
type Worker struct {
	Scanner, Owner string
	// Sources is empty if the worker accepts every source.
	Sources []string
	// Reserved counts those of the Leases that are reserved for a later result.
	Leases, Reserved int64
	// OldestClaim is meaningless if Leases is 0.
	OldestClaim, LastRequest time.Time
}

// StalledBacklog is a source and scanner with due digests that are not being scanned.
type StalledBacklog struct {
	Source, Scanner string
	// HasWorker means that a live worker accepts them, so its scans probably fail.
	HasWorker bool
}
