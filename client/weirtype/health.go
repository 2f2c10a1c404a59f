package weirtype

import "time"

// The statuses of a [HealthCheck]. `weir doctor` exits 1 for a problem.
const (
	HealthOK      = "ok"
	HealthWarning = "warning"
	HealthProblem = "problem"
)

// HealthCheck is the result of one check.
type HealthCheck struct {
	// Check names what was checked, such as "database" or "credentials".
	Check  string `json:"check"`
	Status string `json:"status"`
	// Source and Scanner are set if the result applies to only one.
	Source  string `json:"source,omitempty"`
	Scanner string `json:"scanner,omitempty"`
	// Detail and Remedy are for display. A command in Remedy is in backticks.
	Detail string `json:"detail"`
	// Remedy is set unless Status is [HealthOK].
	Remedy string `json:"remedy,omitempty"`
}

// DefaultMaxTransactionAge is the default of [DiagnoseRequest.MaxTransactionAge].
const DefaultMaxTransactionAge = 5 * time.Minute

// DiagnoseRequest configures the checks of `weir doctor`.
type DiagnoseRequest struct {
	// MaxTransactionAge is the age above which an open transaction is a problem. 0 selects the default.
	MaxTransactionAge time.Duration `json:"-"`
}

// DiagnoseBody is a [DiagnoseRequest] over HTTP.
type DiagnoseBody struct {
	MaxTransactionAgeSeconds Seconds `json:"max_transaction_age_seconds,omitempty" doc:"Report transactions that have been open for longer. The default is 300."`
}

// HealthCheckList is the response to a [DiagnoseBody].
type HealthCheckList struct {
	Checks []HealthCheck `json:"checks"`
}
