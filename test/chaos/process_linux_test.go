//go:build chaos

package chaos

import "syscall"

// newProcessAttributes makes the kernel kill a process, even a suspended one, when the test exits.
func newProcessAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
