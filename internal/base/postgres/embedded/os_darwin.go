package embedded

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// inheritedDirPath is empty because macOS has no path through an open directory.
const inheritedDirPath = ""

// stopWithParent does nothing on macOS; the next Start stops the orphan.
func stopWithParent(*syscall.SysProcAttr) {}

// isClusterProcess reports whether pid is a live PostgreSQL process.
func isClusterProcess(pid int, _ string) bool {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat != zombie && isServerName(unix.ByteSliceToString(info.Proc.P_comm[:]))
}
