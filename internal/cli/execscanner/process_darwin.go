package execscanner

// killMarkedProcesses does nothing: without /proc, only process groups are killed.
func killMarkedProcesses(string) {}
