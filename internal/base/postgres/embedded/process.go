package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/weirq/weir/internal/base/postgres/pgbin"
)

const (
	stopTimeout  = time.Minute
	logTailBytes = 1500
)

// process is a running postmaster or initdb.
type process struct {
	*os.Process
	exited chan struct{}
	err    error // set before exited is closed
}

// spawn starts one of PostgreSQL's programs on a directory from lockClusterDirectory.
func (c *cluster) spawn(directory *os.File, program string, args ...string) (*process, error) {
	log, err := c.rotateLog()
	if err != nil {
		return nil, fmt.Errorf("open PostgreSQL's log: %w", err)
	}
	defer log.Close()

	path := directory.Name()
	if c.user != nil && inheritedDirPath != "" {
		path = inheritedDirPath
	}
	cmd := exec.Command(filepath.Join(c.bin, program), append([]string{"-D", path}, args...)...) //nolint:noctx // it outlives the context that bounds its start
	cmd.Dir = "/"
	cmd.Env = pgbin.GetEnvironment()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{directory}
	// Setsid keeps the terminal's SIGINT from the child, so that Weir can shut down first.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: c.user}
	stopWithParent(cmd.SysProcAttr)

	p := &process{exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Pdeathsig fires when the forking thread exits, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	p.Process = cmd.Process
	return p, nil
}

// stop sends SIGINT (fast shutdown), SIGQUIT (immediate shutdown) and SIGKILL, stopTimeout apart.
func (p *process) stop() error {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL} {
		_ = p.Signal(signal)
		select {
		case <-p.exited:
			if p.err != nil {
				return fmt.Errorf("stop the private PostgreSQL: %w", p.err)
			}
			return nil
		case <-time.After(stopTimeout):
		}
	}
	return fmt.Errorf("the private PostgreSQL (process %d) does not stop", p.Pid)
}

func (c *cluster) getLogPath() string { return c.path + ".log" }

func (c *cluster) rotateLog() (*os.File, error) {
	if err := os.Rename(c.getLogPath(), c.getLogPath()+".old"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return os.OpenFile(c.getLogPath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
}

// readLogTail returns the end of the latest program's log, for an error message.
func (c *cluster) readLogTail() string {
	log, err := os.Open(c.getLogPath())
	if err != nil {
		return err.Error()
	}
	defer log.Close()
	info, err := log.Stat()
	if err != nil {
		return err.Error()
	}
	tail := make([]byte, logTailBytes)
	n, _ := log.ReadAt(tail, max(0, info.Size()-logTailBytes))
	return fmt.Sprintf("%s\n(from %s)", strings.TrimSpace(string(tail[:n])), c.getLogPath())
}
