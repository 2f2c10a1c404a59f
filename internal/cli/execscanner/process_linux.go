package execscanner

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// maxKillPasses bounds the search for processes that fork while they are being killed.
const maxKillPasses = 10

// killMarkedProcesses kills the processes whose environment has the entry marker. It finds
// descendants that left their scan's process group, as timeout(1) and setsid(1) do.
func killMarkedProcesses(marker string) {
	for pass, found := 0, true; found && pass < maxKillPasses; pass++ {
		found = false
		paths, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, path := range paths {
			if environment, _ := os.ReadFile(path); !bytes.Contains(environment, []byte(marker+"\x00")) {
				continue
			}
			if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path))); err == nil && syscall.Kill(pid, syscall.SIGKILL) == nil {
				found = true
			}
		}
	}
}
