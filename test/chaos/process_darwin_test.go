//go:build chaos

package chaos

import "syscall"

// newProcessAttributes returns nil: macOS has no parent-death signal, so only the test's cleanup ends processes.
func newProcessAttributes() *syscall.SysProcAttr { return nil }
