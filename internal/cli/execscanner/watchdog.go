package execscanner

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
)

// watchdogName is argv[0] of the watchdog process.
const watchdogName = "weir-watchdog"

// Any binary that links this package can be re-executed as the watchdog.
func init() {
	if len(os.Args) == 2 && os.Args[0] == watchdogName {
		runWatchdog(os.Stdin, os.Args[1])
		os.Exit(0)
	}
}

// watchdog is a child process that kills the scans' processes when its stdin closes,
// which also happens if the worker receives SIGKILL.
type watchdog struct {
	process *exec.Cmd
	input   io.WriteCloser
	// marker is an environment entry that every descendant of a scan inherits.
	marker string
}

func startWatchdog() (*watchdog, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	marker := "WEIR_WORKER_ID=" + rand.Text()
	// A separate process group excludes it from signals sent to the worker's group.
	process := &exec.Cmd{Path: executable, Args: []string{watchdogName, marker}, Env: []string{}, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}
	input, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &watchdog{process: process, input: input, marker: marker}, process.Start()
}

// watchGroup registers a process group until unwatch is called.
func (w *watchdog) watchGroup(groupID int) (unwatch func()) {
	fmt.Fprintln(w.input, groupID)
	return func() { fmt.Fprintln(w.input, -groupID) }
}

func (w *watchdog) close() {
	w.input.Close()
	_ = w.process.Wait()
}

// runWatchdog reads a process group id per line; a negated id removes the group.
func runWatchdog(input io.Reader, marker string) {
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	groupIDs := map[int]struct{}{}
	for lines := bufio.NewScanner(input); lines.Scan(); {
		if groupID, _ := strconv.Atoi(lines.Text()); groupID > 1 {
			groupIDs[groupID] = struct{}{}
		} else {
			delete(groupIDs, -groupID)
		}
	}
	for groupID := range groupIDs {
		_ = syscall.Kill(-groupID, syscall.SIGKILL)
	}
	killMarkedProcesses(marker)
}
