package embedded

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// inheritedDirPath is how a child names the directory that it inherits. Through it,
// PostgreSQL's unprivileged user reaches its own data even below a private
// directory such as /root, whose permissions stay as they are.
const inheritedDirPath = "/proc/self/fd/3"

// stopWithParent has the child shut down cleanly if Weir is killed.
func stopWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGINT }

// isClusterProcess reports whether pid is a live PostgreSQL process that is not known to
// belong to some other cluster.
func isClusterProcess(pid int, cluster string) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return false
	}
	_, rest, _ := strings.Cut(string(stat), "(")
	name, state, _ := strings.Cut(rest, ") ")
	if !isServerName(name) || strings.HasPrefix(state, "Z") {
		return false
	}
	processDirectory, err := os.Stat(fmt.Sprintf("/proc/%d/cwd", pid))
	if err != nil {
		return true
	}
	clusterDirectory, err := os.Stat(cluster)
	return err != nil || os.SameFile(clusterDirectory, processDirectory)
}
